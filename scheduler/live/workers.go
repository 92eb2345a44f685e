package live

import (
	"context"
	"sync"

	"github.com/berth-scheduler/berth/scheduler/binder"
)

// pool runs the binder's tasks. It keeps its goroutines, since growing a new
// stack through client-go for each request costs more than the request.
type pool struct {
	todo, done    chan *binder.Task
	busy, workers int
}

// newPool has room for all that the binder ever has running, so neither side waits to send.
func newPool() pool {
	return pool{todo: make(chan *binder.Task, binder.MaxRunning), done: make(chan *binder.Task, binder.MaxRunning)}
}

func (p *pool) start(ctx context.Context, group *sync.WaitGroup, task *binder.Task) {
	p.todo <- task
	p.busy++
	if p.busy > p.workers {
		p.workers++
		group.Go(func() {
			for task := range p.todo {
				task.Run(ctx)
				p.done <- task
			}
		})
	}
}

func (p *pool) close() { close(p.todo) }
