package app

import (
	"testing"

	"github.com/mcp-referee/mcp-referee/audit/scan"
)

func TestMain(m *testing.M) {
	scan.ListenFor = 0 // No server of these tests changes its lists.
	m.Run()
}
