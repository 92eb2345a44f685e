package compose

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/cockroachdb/errors"

	"github.com/berth-scheduler/berth/test/internal/process"
	"github.com/berth-scheduler/berth/test/internal/tools"
)

const (
	restartDelay = 500 * time.Millisecond
	maxRestarts  = 120
)

// built are the programs that come from this module. The others are found or fetched.
var built = map[string]string{
	"berth":       "./cmd/berth",
	"credentials": "./test/cmd/credentials",
	"nats-server": "./test/internal/natsserver",
}

// Options say where a stack runs.
type Options struct {
	// Dir receives the volumes, the logs, and the files meant for the host: kubeconfig, nats.nk and ui-token.
	Dir string
	// KeepPorts uses the published ports as they are written, instead of free ones.
	KeepPorts bool
}

// Stack is the running services.
type Stack struct {
	file      file
	root, dir string
	ports     map[string]string
	runs      []*run
	failed    chan error
}

// run is one service under its restart policy.
type run struct {
	name string
	stop context.CancelFunc
	done chan struct{}
	err  error
}

// Up starts every service in the order of their dependencies. The caller must call Down.
func Up(ctx context.Context, options Options) (*Stack, error) {
	root, err := tools.Root()
	if err != nil {
		return nil, err
	}
	s := &Stack{root: root, dir: options.Dir, ports: map[string]string{}}
	if s.file, err = read(root); err != nil {
		return nil, err
	}
	s.failed = make(chan error, len(s.file.Services))
	if err := errors.Join(os.MkdirAll(filepath.Join(s.dir, "bin"), 0o700), os.MkdirAll(s.LogDir(), 0o700)); err != nil {
		return nil, err
	}
	if err := s.assignPorts(ctx, options.KeepPorts); err != nil {
		return nil, err
	}
	specs, programs := map[string]process.Spec{}, map[string]string{}
	for _, name := range s.file.order() {
		if specs[name], err = s.spec(ctx, name, programs); err != nil {
			return nil, errors.Wrapf(err, "service %s", name)
		}
	}
	for _, name := range s.file.order() {
		if err := s.start(ctx, name, specs[name]); err != nil {
			return nil, errors.Join(err, s.Down())
		}
	}
	return s, nil
}

func (s *Stack) assignPorts(ctx context.Context, keep bool) error {
	for name, service := range s.file.Services {
		for _, port := range slices.Concat(service.published(), service.Expose) {
			addr, err := process.FreeAddr()
			if keep && !slices.Contains(service.Expose, port) {
				addr = "127.0.0.1:" + port
				err = requireFree(ctx, addr)
			}
			if err != nil {
				return errors.Wrapf(err, "service %s", name)
			}
			_, s.ports[port], _ = net.SplitHostPort(addr)
		}
	}
	return nil
}

// requireFree keeps the other services from talking to a stranger that has the port.
func requireFree(ctx context.Context, addr string) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", addr)
	if err != nil {
		return errors.WithStack(err)
	}
	return errors.WithStack(listener.Close())
}

func (s *Stack) spec(ctx context.Context, name string, programs map[string]string) (process.Spec, error) {
	service := s.file.Services[name]
	spec := process.Spec{LogFile: filepath.Join(s.LogDir(), name+".log")}
	mounts, err := s.mounts(service)
	if err != nil {
		return spec, err
	}
	for _, arg := range service.Command {
		if arg, err = s.translate(arg, mounts); err != nil {
			return spec, err
		}
		spec.Args = append(spec.Args, arg)
	}
	for variable, value := range service.Environment {
		if value, err = s.translate(variable+"="+value, mounts); err != nil {
			return spec, err
		}
		spec.Env = append(spec.Env, value)
	}
	program := service.Entrypoint[0]
	switch {
	case programs[program] != "":
	case built[program] != "":
		programs[program], err = tools.Build(ctx, built[program], filepath.Join(s.dir, "bin"))
	default:
		programs[program], err = tools.Find(ctx, program)
	}
	spec.Path = programs[program]
	return spec, err
}

func (s *Stack) start(ctx context.Context, name string, spec process.Spec) error {
	service := s.file.Services[name]
	for other, dependency := range service.DependsOn {
		if dependency.Condition == "service_completed_successfully" {
			if err := s.Wait(ctx, other); err != nil {
				return err
			}
		}
	}
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	r := &run{name: name, stop: stop, done: make(chan struct{})}
	s.runs = append(s.runs, r)
	go func() {
		defer close(r.done)
		if r.err = errors.Wrapf(supervise(ctx, spec, service.Restart == "on-failure"), "service %s", name); r.err != nil {
			s.failed <- r.err
		}
	}()
	return nil
}

func supervise(ctx context.Context, spec process.Spec, restart bool) error {
	for restarts := 0; ; restarts++ {
		p, err := process.Start(spec)
		if err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return p.Stop()
		case <-p.Exited():
		}
		if p.ExitCode() == 0 {
			return nil
		}
		if !restart || restarts == maxRestarts {
			return errors.Newf("exit status %d:\n%s", p.ExitCode(), p.Tail(20))
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(restartDelay):
		}
	}
}

// Wait waits for a service to finish, and fails if that or any other one fails first.
func (s *Stack) Wait(ctx context.Context, name string) error {
	i := slices.IndexFunc(s.runs, func(r *run) bool { return r.name == name })
	if i < 0 {
		return errors.Newf("no service %s was started", name)
	}
	select {
	case <-s.runs[i].done:
		return s.runs[i].err
	case err := <-s.failed:
		return err
	case <-ctx.Done():
		return errors.Wrapf(ctx.Err(), "waiting for the service %s", name)
	}
}

// Addr is where the first published port of a service is on this machine.
func (s *Stack) Addr(name string) string {
	return "127.0.0.1:" + s.ports[s.file.Services[name].published()[0]]
}

// LogDir holds each service's output as NAME.log.
func (s *Stack) LogDir() string { return filepath.Join(s.dir, "logs") }

// Down stops the services, the last started first, and reports those that failed.
func (s *Stack) Down() error {
	var failures []error
	for _, r := range slices.Backward(s.runs) {
		r.stop()
		<-r.done
		failures = append(failures, r.err)
	}
	return errors.Join(failures...)
}
