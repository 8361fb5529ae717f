package journal

import "errors"

// ErrBudgetExhausted is what a handler returns when it stops because [Scope.HasBudget] reported false.
var ErrBudgetExhausted = errors.New("the recovery budget is exhausted")

// A Scope says on whose behalf work runs. The zero Scope is a caller's own write,
// which has no limit.
type Scope struct {
	remainingBudget *int // nil for no limit

	// IsCascade is true for deletes that follow from another write, whose event covers them.
	IsCascade bool

	// IsWithinErasure makes the journal entries of nested writes shared, so that the erasure's next
	// attempt removes them at once and none is left with the user's ID.
	IsWithinErasure bool
}

// HasBudget reports whether more work may start.
func (s Scope) HasBudget() bool { return s.remainingBudget == nil || *s.remainingBudget > 0 }

// Consume deducts cost from the budget. One unit is one inbox appended to, or one index entry removed.
func (s Scope) Consume(cost int) {
	if s.remainingBudget != nil {
		*s.remainingBudget -= cost
	}
}
