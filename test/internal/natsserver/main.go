// Command natsserver is nats-server at the version that Berth embeds, with that program's flags and configuration file.
// Tests and `make dev` run it as the external log.
package main

import (
	"flag"
	"os"

	"github.com/nats-io/nats-server/v2/server"
)

func main() {
	flags := flag.NewFlagSet("nats-server", flag.ExitOnError)
	options, err := server.ConfigureOptions(flags, os.Args[1:], server.PrintServerAndExit, flags.Usage, server.PrintTLSHelpAndDie)
	if err != nil {
		server.PrintAndDie(err.Error())
	}
	if options.CheckConfig {
		return
	}
	nats, err := server.NewServer(options)
	if err != nil {
		server.PrintAndDie(err.Error())
	}
	nats.ConfigureLogger()
	nats.Start()
	nats.WaitForShutdown()
}
