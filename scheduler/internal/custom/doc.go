// Package custom runs the plugins that an embedding program adds. It adapts their
// Filter and Score to package framework, for the core, and offers their Reserve,
// PreBind and PostBind to the binder as [Hooks]. It holds no scheduling rule.
//
// Such a plugin must not be able to break replay by accident. So it sees nodes and
// pods only in the order of their names, and never their slots. It gets read-only
// views or copies, so that it can change nothing. Its panics become errors.
package custom
