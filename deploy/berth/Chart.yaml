apiVersion: v2
name: berth
description: A Kubernetes scheduler with a flight recorder
type: application
version: 0.1.0
appVersion: 0.1.0
home: https://github.com/berth-scheduler/berth
