package model

// Code is the short, stable reason for a status, a skip or a clamp.
type Code string

// CodeOK is the status of a size that no rule held back.
const CodeOK Code = "ok"

// Codes for evidence that is lacking.
const (
	CodeTooLittleData Code = "too_little_data"
	CodeShortHistory  Code = "short_history"
	CodeStale         Code = "stale"
)
