# Fills the fullest node that fits, so that an autoscaler can remove the empty ones.
#
#   berth simulate -f examples/shop.yaml --config examples/config/bin-packing.yaml
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - schedulerName: berth
    pluginConfig:
      - name: NodeResourcesFit
        args:
          scoringStrategy: {type: MostAllocated}
