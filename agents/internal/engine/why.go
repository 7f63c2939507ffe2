package engine

import (
	"context"
	"errors"

	"github.com/baton/baton/agents/control"
)

// Why diagnoses a sandbox now.
func (e *Engine) Why(ctx context.Context, name string) (control.Diagnosis, error) {
	b, err := e.find(name)
	if err != nil {
		return control.Diagnosis{}, err
	}
	return e.diagnose(ctx, b), nil
}

// diagnose must be called without the mutex.
func (e *Engine) diagnose(context.Context, *box) control.Diagnosis { return control.Diagnosis{} }

// Processes sends a sandbox's processes for as long as somebody looks.
func (e *Engine) Processes(context.Context, string, func([]control.Process) error) error {
	return errors.ErrUnsupported
}
