package ledgertest

func checkSignedOutSessions(f *fixture) {
	isSignedOut := func(sessionID string) bool {
		found, err := f.ledger.IsSignedOut(f.ctx, sessionID)
		f.requireNoError(err)
		return found
	}
	f.requireNoError(f.ledger.SignOut(f.ctx, "first", 100, 10))
	f.requireNoError(f.ledger.SignOut(f.ctx, "first", 100, 20))
	f.requireNoError(f.ledger.SignOut(f.ctx, "second", 200, 100))
	requireEqual(f, []bool{true, true, false}, []bool{isSignedOut("first"), isSignedOut("second"), isSignedOut("third")})

	f.requireNoError(f.ledger.SignOut(f.ctx, "third", 300, 101))
	requireEqual(f, []bool{false, true, true}, []bool{isSignedOut("first"), isSignedOut("second"), isSignedOut("third")})
}
