// Package realmodel runs goals against a real model, driven through the stock
// Temporal CLI. However weak the model is, every run must end in a stated outcome,
// with no unapproved write, and pass the audit. A test also fails if the model gets
// its job wrong. The runs are skipped unless a model is named:
//
//	PLANWARD_REAL_MODEL_URL=http://127.0.0.1:8080/v1 PLANWARD_REAL_MODEL=smollm3-3b \
//		go test ./e2e/realmodel -v -count 1 -timeout 2h
//
// PLANWARD_REAL_MODEL_KEY is the API key, if the endpoint wants one.
package realmodel
