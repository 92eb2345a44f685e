package isolation

import (
	"testing"

	"github.com/berth-scheduler/berth/test/internal/cluster"
)

func TestMain(m *testing.M) { cluster.Main(m) }
