package wire

import (
	"encoding/base64"
	"net/http"
	"slices"
	"strings"
)

const (
	// envHeader carries the client's environment, in case the supervisor's no longer reaches an engine or a cluster.
	envHeader = "Baton-Environment"
	// maxOffer keeps a request within the server's limit on headers.
	maxOffer = 512 << 10
)

var (
	engineOps = []Op{
		OpStart, OpStop, OpRemove, OpFlush, OpFork, OpRun, OpGive, OpTake, OpPaneOpen, OpPaneRestart, OpToolsOpen,
		OpRevert, OpRevertChosen, OpRevertPart, OpFilePut, OpFileGet, OpFileList, OpFileRemove, OpFileMove,
	}
	overviewOps = []Op{OpStatus, OpList, OpShow, OpWatch, OpWhy, OpCall}
)

// NeedsEngine reports whether the operation fails while its sandbox's engine or cluster is out of reach.
func (op Op) NeedsEngine() bool { return slices.Contains(engineOps, op) }

// OfferEnv adds env to a request for which it may matter.
func OfferEnv(header http.Header, op Op, env []string) {
	if !op.NeedsEngine() && !slices.Contains(overviewOps, op) {
		return
	}
	if joined := strings.Join(env, "\x00"); len(joined) <= maxOffer {
		header.Set(envHeader, base64.StdEncoding.EncodeToString([]byte(joined)))
	}
}

// OfferedEnv returns what OfferEnv has added, or nil.
func OfferedEnv(header http.Header) []string {
	joined, err := base64.StdEncoding.DecodeString(header.Get(envHeader))
	if err != nil || len(joined) == 0 {
		return nil
	}
	return strings.Split(string(joined), "\x00")
}
