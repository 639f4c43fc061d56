package llm

import "errors"

// Errors from Generate wrap these sentinel errors where they apply. None of them is retried.
var (
	// ErrContextOverflow means that the request exceeds the model's context window.
	ErrContextOverflow = errors.New("the conversation is too long for the model")
	// ErrKeyRejected means that the API key is missing or invalid.
	ErrKeyRejected = errors.New("the API key was rejected")
	// ErrNoCredit means that the account's balance or quota is exhausted.
	ErrNoCredit = errors.New("the account has no credit left")
)
