// Package layout tests which packages may import which, and that each says what it is for.
package layout
