package docker

import (
	"context"
	"errors"
	"fmt"

	"github.com/containerd/errdefs"
	"github.com/dustin/go-humanize"
	"github.com/moby/moby/api/types/jsonstream"
	"github.com/moby/moby/client"

	"github.com/baton/baton/sandbox"
)

func (e *engine) pullIfMissing(ctx context.Context) error {
	if _, err := e.api.ImageInspect(ctx, e.image); !errdefs.IsNotFound(err) {
		return e.failure(ctx, fmt.Sprintf("look for the image %.100q", e.image), err)
	}
	err := e.pull(ctx)
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	const fix = "check its name, or if it needs a login get it with `docker pull`"
	return sandbox.Unavailablef("the image %s is missing, and cannot be pulled (%s): %s", e.image, engineSaid(err), fix)
}

func (e *engine) pull(ctx context.Context) error {
	e.report(ctx, "Pulling "+e.image)
	pulling, err := e.api.ImagePull(ctx, e.image, client.ImagePullOptions{})
	if err != nil {
		return err
	}
	defer pulling.Close()
	layers := map[string]jsonstream.Progress{}
	for message, err := range pulling.JSONMessages(ctx) {
		switch {
		case err != nil:
			return err
		case message.Error != nil:
			return errors.New(message.Error.Message)
		case message.Status == "Downloading" && message.Progress != nil:
			layers[message.ID] = *message.Progress
		case message.Status == "Download complete":
			size := layers[message.ID].Total
			layers[message.ID] = jsonstream.Progress{Current: size, Total: size}
		default:
			continue
		}
		var got, total uint64
		for _, layer := range layers {
			got, total = got+uint64(max(layer.Current, 0)), total+uint64(max(layer.Total, layer.Current, 0))
		}
		if total > 0 {
			e.report(ctx, fmt.Sprintf("Pulling %s: %s of %s", e.image, humanize.Bytes(got), humanize.Bytes(total)))
		}
	}
	return nil
}
