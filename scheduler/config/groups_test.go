package config

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/berth-scheduler/berth/eventlog"
)

func TestThePointsForGroupsSurviveTheLog(t *testing.T) {
	for plugins, want := range map[string]Groups{
		"multiPoint: {enabled: [{name: GangScheduling}, {name: TopologyPlacementGenerator}]}": defaultGroups,
		"placementScore: {enabled: [{name: PodGroupPodsCount, weight: 5}]}":                   {PodsCountWeight: 5, FitWeight: 1, Preempts: true},
		"placementScore: {disabled: [{name: NodeResourcesFit}]}":                              {PodsCountWeight: 1, Preempts: true},
		"podGroupPostFilter: {disabled: [{name: DefaultPreemption}]}":                         {PodsCountWeight: 1, FitWeight: 1},
	} {
		file := filepath.Join(t.TempDir(), "config.yaml")
		content := "apiVersion: " + apiVersion + "\nkind: " + kind + "\nprofiles: [{plugins: {" + plugins + "}}]"
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		loaded, err := Load(Source{File: file, Kubernetes: "1.37", FeatureGates: "GenericWorkload=true"}, Catalog{})
		if err != nil {
			t.Fatal(err)
		}
		logged, err := Decode(&eventlog.Epoch{Rules: Revision, Release: loaded.Release, Config: loaded.Encode()}, Catalog{})
		if err != nil {
			t.Fatal(err)
		}
		if loaded.Profiles[0].Groups != want || logged.Profiles[0].Groups != want || len(loaded.Warnings) > 0 {
			t.Errorf("%s gives %+v, and from a log %+v, with the warnings %q", plugins, loaded.Profiles[0].Groups, logged.Profiles[0].Groups, loaded.Warnings)
		}
	}
}
