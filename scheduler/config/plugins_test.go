package config

import (
	"encoding/json"
	"testing"
)

func TestMerging(t *testing.T) {
	const few = "multiPoint: {disabled: [{name: '*'}], enabled: [{name: PrioritySort}, {name: DefaultBinder}, {name: NodeAffinity, weight: 4}, {name: ImageLocality}]}, "
	for plugins, want := range map[string][]Weighted{
		"": {
			{taintToleration, 3}, {nodeAffinity, 2}, {resourcesFit, 1}, {volumeBinding, 1},
			{topologySpread, 2}, {interPodAffinity, 2}, {balancedAllocation, 1}, {imageLocality, 1},
		},
		"multiPoint: {disabled: [{name: TaintToleration}, {name: VolumeBinding}], enabled: [{name: TaintToleration, weight: 7}, {name: NodeAffinity}]}": {
			{nodeAffinity, 1}, {resourcesFit, 1}, {topologySpread, 2}, {interPodAffinity, 2},
			{balancedAllocation, 1}, {imageLocality, 1}, {taintToleration, 7},
		},
		few + "score: {enabled: [{name: SelectorSpread}, {name: ImageLocality, weight: 9}]}": {{imageLocality, 9}, {nodeAffinity, 4}, {selectorSpread, 1}},
		few + "score: {enabled: [{name: NodeAffinity}], disabled: [{name: NodeAffinity}]}":   {{imageLocality, 1}, {nodeAffinity, 1}},
		"score: {enabled: [{name: ImageLocality}], disabled: [{name: '*'}]}":                 {{imageLocality, 1}},
	} {
		equal(t, want, load(t, Source{File: write(t, header+withPlugins(plugins))}).Profiles[0].Score)
	}
}

func TestCatalog(t *testing.T) {
	catalog := Catalog{}.Without(imageLocality).With(Plugin{Name: "Mine", Points: PointScore | PointPostBind, Default: true, Weight: 5})
	c, err := Load(Source{File: write(t, header+withArgs("Mine", "{b: 1, a: [x]}"))}, catalog)
	if err != nil {
		t.Fatal(err)
	}
	p := c.Profiles[0]
	equal(t, []Weighted{{balancedAllocation, 1}, {"Mine", 5}}, p.Score[6:])
	equal(t, []string{"Mine"}, p.PostBind)
	equal(t, json.RawMessage(`{"a":["x"],"b":1}`), p.Args.Custom["Mine"])
	equal(t, Weighted{imageLocality, 1}, Default(Catalog{}).Profiles[0].Score[7])
}
