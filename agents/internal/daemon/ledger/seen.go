package ledger

// isUnseen holds for an agent's turn with a diff that the user has not looked at. The index unseen_turns has the same condition.
const isUnseen = `seen = 0 AND ended_at != 0 AND files > 0 AND before != '' AND agent NOT IN ('', 'operator')`

// UnseenTurns returns the numbers of the newest unseen turns, oldest first. With last -1 it returns all.
func (l *Ledger) UnseenTurns(sandbox string, last int) ([]int, error) {
	return query(l.store, itself[int], `SELECT number FROM (SELECT number FROM turns WHERE sandbox = ? AND `+isUnseen+`
		ORDER BY number DESC LIMIT ?) ORDER BY number`, sandbox, last)
}

// MarkSeen stores that the user has looked at the turns with these numbers.
func (l *Ledger) MarkSeen(sandbox string, numbers []int) error {
	return l.decide(`UPDATE turns SET seen = 1 WHERE sandbox = ? AND number IN (SELECT value FROM json_each(?))`, sandbox, asJSON(&numbers))
}
