package cli

import "github.com/spf13/cobra"

func (a *app) commands() []*cobra.Command {
	return []*cobra.Command{
		a.explainCommand(),
		a.logCommand(),
		a.fitCommand(),
		a.simulateCommand(),
		a.stateCommand(),
		a.diffCommand(),
		a.replayCommand(),
		a.shadowCommand(),
		a.verifyCommand(),
		a.runCommand(),
		a.configCommand(),
		a.statusCommand(),
		a.exportCommand(),
		a.backupCommand(),
		a.restoreCommand(),
		a.repairCommand(),
		a.uiCommand(),
		a.versionCommand(),
	}
}
