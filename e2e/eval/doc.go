// Package eval tests planward eval as a real process, with scripted model replies
// and with tools that count the calls that reach them. It holds only tests.
package eval
