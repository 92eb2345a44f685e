package cli

import (
	"github.com/spf13/pflag"

	"github.com/berth-scheduler/berth/replay/filter"
)

// registerFilter adds -n, --name and -l. Their help begins with only, such as "show only the pods".
func registerFilter(flags *pflag.FlagSet, f *filter.Filter, only string) {
	flags.VarP(&f.Namespace, "namespace", "n", only+" in this `namespace`, which may hold * and ?")
	flags.Var(&f.Name, "name", only+" whose name matches this `pattern`, which may hold * and ?")
	flags.VarP(&f.Labels, "selector", "l", only+" whose labels match this `selector`, such as app=web,tier!=cache")
}
