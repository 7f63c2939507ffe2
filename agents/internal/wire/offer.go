package wire

import (
	"encoding/base64"
	"slices"
	"strings"
)

const (
	// EnvHeader carries the client's environment, in case the supervisor's no longer reaches an engine or a cluster.
	EnvHeader = "Baton-Environment"
	// maxOffer keeps a request within the server's limit on headers.
	maxOffer = 512 << 10
)

var (
	// engineOps need the sandbox's container engine or cluster.
	engineOps = []Op{
		OpStart, OpStop, OpRemove, OpFlush, OpFork, OpRun, OpGive, OpTake, OpPaneOpen, OpPaneRestart, OpToolsOpen,
		OpRevert, OpRevertChosen, OpRevertPart, OpFilePut, OpFileGet, OpFileList, OpFileRemove, OpFileMove,
	}
	// overviewOps offer the environment too, so that a command such as `baton ls` brings back a login that was lost.
	overviewOps = []Op{OpStatus, OpList, OpShow, OpWatch, OpWhy, OpCall}
)

// NeedsEngine reports whether the operation fails while its sandbox's engine or cluster is out of reach.
func (op Op) NeedsEngine() bool { return slices.Contains(engineOps, op) }

// OfferEnv returns the EnvHeader of a request, which is empty where env cannot matter.
func OfferEnv(op Op, env []string) string {
	joined := strings.Join(env, "\x00")
	if len(joined) > maxOffer || (!op.NeedsEngine() && !slices.Contains(overviewOps, op)) {
		return ""
	}
	return base64.StdEncoding.EncodeToString([]byte(joined))
}

// OfferedEnv reverses OfferEnv. It returns nil for no offer.
func OfferedEnv(header string) []string {
	joined, err := base64.StdEncoding.DecodeString(header)
	if err != nil || len(joined) == 0 {
		return nil
	}
	return strings.Split(string(joined), "\x00")
}
