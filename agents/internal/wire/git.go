package wire

// The operations behind a commit, which the client itself makes.
const (
	OpGitTurns  Op = "/git/turns"
	OpGitRead   Op = "/git/read"
	OpGitHold   Op = "/git/hold"
	OpGitRecord Op = "/git/record"
)

// A CommitChoice is the turns to commit, and the paths as the user gave them.
type CommitChoice struct {
	Turns []int
	Paths Words
}
