// Package incidents stages the incidents of docs/incidents.md on a real control plane, and runs that page's commands.
package incidents
