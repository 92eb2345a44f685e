package cli

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/cockroachdb/errors"
	"github.com/spf13/cobra"

	"github.com/berth-scheduler/berth/eventlog/text"
	"github.com/berth-scheduler/berth/replay/web"
)

const shortestToken = 16

// uiFlags are the flags of berth ui.
type uiFlags struct {
	from      fromFlags
	listen    string
	tokenFile string
	hosts     []string
}

func (a *app) uiCommand() *cobra.Command {
	var f uiFlags
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Serve a web page for browsing a log",
		Long: `The ui command serves a read-only web page that shows a log: a timeline, the nodes as a heat map, each pod's
story, and the pending pods. If the log is not there yet, the page waits for it.

The link that it prints holds a new token, without which no other user of the machine can open the page.`,
		Example: `  berth ui --from incident.bundle
  berth ui --from nats://nats:4222 --listen 0.0.0.0:8080 --token-file token`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return a.serveUI(cmd.Context(), &f) },
	}
	f.from.register(cmd.Flags())
	cmd.Flags().StringVar(&f.listen, "listen", "127.0.0.1:8080", "serve the page at this `address`; any but a loopback address needs --token-file")
	cmd.Flags().StringVar(&f.tokenFile, "token-file", "", "require readers to give the token in this `file` (default a new token, printed in the link)")
	cmd.Flags().StringSliceVar(&f.hosts, "allow-host", nil, "let the page be reached by these host `names`, besides localhost")
	return cmd
}

func (a *app) serveUI(ctx context.Context, f *uiFlags) error {
	address, access, err := f.resolve()
	if err != nil {
		return err
	}
	if err := f.from.checkAwaitable(ctx); err != nil {
		return err
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return errors.WithHint(errors.WithStack(err), "Give --listen another address; port 0 takes any that is free.")
	}
	link := "http://" + reachable(listener.Addr())
	if f.tokenFile == "" {
		// A browser sends what follows the # to no server or proxy.
		link += "/#token=" + access.Token
	}
	fmt.Fprintf(a.stdout, "Serving %s\n", link)
	return web.Serve(ctx, listener, web.Options{
		Open:   f.from.openLog,
		Core:   a.defaultCoreOptions(),
		Access: access,
		Warn:   func(err error) { a.printLines("waiting: ", err.Error()) },
	})
}

func (f *uiFlags) resolve() (address *net.TCPAddr, access web.Access, err error) {
	host, _, err := net.SplitHostPort(f.listen)
	if err != nil {
		return nil, access, errors.Newf("--listen is %q: want a host and port, such as 127.0.0.1:8080", f.listen)
	}
	address, err = net.ResolveTCPAddr("tcp", f.listen)
	if err != nil {
		return nil, access, errors.Wrap(err, "--listen")
	}
	access.Hosts = append(f.hosts, host)
	access.Token, err = f.token(address)
	return address, access, err
}

// token makes one only on loopback. Elsewhere berth ui is a service, whose output is collected where others can read it.
func (f *uiFlags) token(address *net.TCPAddr) (string, error) {
	if f.tokenFile != "" {
		token, err := readToken(f.tokenFile)
		return token, errors.Wrap(err, "--token-file")
	}
	if !address.IP.IsLoopback() {
		return "", errors.WithHint(errors.Newf("%s is not a loopback address, so the page needs a token from a file", address),
			"Give --token-file a file that holds one, such as from: openssl rand -hex 32")
	}
	return rand.Text(), nil
}

func readToken(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err == nil {
		data, err = text.Decode(data)
	}
	if err != nil {
		return "", errors.WithStack(err)
	}
	token := strings.TrimSpace(string(data))
	if len(token) < shortestToken || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", errors.WithHint(errors.Newf("%s must hold one word of at least %d ASCII characters", path, shortestToken),
			"To make one: openssl rand -hex 32")
	}
	return token, nil
}

// reachable returns an address that a browser on this machine can open.
func reachable(address net.Addr) string {
	if tcp, ok := address.(*net.TCPAddr); ok && tcp.IP.IsUnspecified() {
		return fmt.Sprintf("localhost:%d", tcp.Port)
	}
	return address.String()
}
