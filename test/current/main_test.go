//go:build current

package current

import (
	"testing"

	"github.com/berth-scheduler/berth/test/internal/cluster"
	"github.com/berth-scheduler/berth/test/internal/tools"
)

func TestMain(m *testing.M) { cluster.MainWith(m, cluster.Options{Release: tools.NewestRelease()}) }
