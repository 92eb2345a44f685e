// Package incidents stages the incidents of docs/incidents.md and docs/three-pods.md on a real control plane, and runs those pages' commands.
package incidents
