package scan

import (
	"testing"
)

func TestMain(m *testing.M) {
	RunChild()
	m.Run()
}
