package cli

import (
	"context"

	"github.com/berth-scheduler/berth/eventlog"
	"github.com/berth-scheduler/berth/replay/source"
	"github.com/berth-scheduler/berth/scheduler"
	"github.com/berth-scheduler/berth/scheduler/config"
	"github.com/berth-scheduler/berth/scheduler/kubeversion"
)

// releaseOfLog returns the choice for a log that was read under these releases, and prints the warnings of any other configuration.
func (a *app) releaseOfLog(options scheduler.Options, releases ...string) kubeversion.Choice {
	if len(releases) == 0 {
		return kubeversion.Choice{}
	}
	choice := kubeversion.OfLog(releases...)
	if options.Release() != "" {
		choice = kubeversion.Asked(options.Release())
	}
	if options.Config != nil {
		settings, err := options.Config.ForRelease(choice.Release)
		if err == nil { // A failure has ended the command already.
			a.warn(settings.Warnings)
		}
	}
	return choice
}

// configFor returns the configuration for a source that has no history: a live cluster, or manifests with these objects.
func (f *clusterAtFlags) configFor(ctx context.Context, a *app, kind source.Kind, objects []eventlog.Object) (*config.Config, kubeversion.Choice, error) {
	loaded, err := f.config.load(ctx, a)
	if err != nil {
		return nil, kubeversion.Choice{}, err
	}
	if kind == source.KindCluster && !loaded.Pinned {
		choice, err := f.serverRelease(ctx)
		if err == nil {
			return a.forRelease(loaded, choice)
		}
		a.printLines("warning: ", err.Error())
	}
	return a.forRelease(loaded, kubeversion.OfNodes(objects))
}

func (f *clusterAtFlags) serverRelease(ctx context.Context) (kubeversion.Choice, error) {
	client, err := f.kubeconfig.client()
	if err != nil {
		return kubeversion.Choice{}, err
	}
	return kubeversion.OfServer(ctx, client.Discovery())
}

// forRelease resolves a loaded configuration for the release that was found, unless --kubernetes names one. It prints the warnings.
func (a *app) forRelease(loaded *config.Config, found kubeversion.Choice) (*config.Config, kubeversion.Choice, error) {
	choice := found
	if loaded.Pinned {
		choice = kubeversion.Asked(loaded.Release)
	}
	if choice.OutOfRange() {
		a.printLines("warning: ", choice.Warning())
	}
	settings, err := loaded.ForRelease(choice.Release)
	if err != nil {
		return nil, choice, err
	}
	a.warn(settings.Warnings)
	return settings, choice, nil
}

// warnOfUnreadFields names the fields of the objects that only a later release reads.
func (a *app) warnOfUnreadFields(settings *config.Config, lists ...[]eventlog.Object) {
	if settings == nil { // The log has no Epoch yet.
		return
	}
	unread := kubeversion.NewUnreadFields(settings)
	for _, objects := range lists {
		for _, object := range objects {
			a.warn(unread.Check(object))
		}
	}
}

func (a *app) warn(warnings []string) {
	for _, warning := range warnings {
		a.printLines("warning: ", warning)
	}
}
