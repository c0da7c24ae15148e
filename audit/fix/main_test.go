package fix

import (
	"testing"

	"github.com/mcp-referee/mcp-referee/audit/scan"
)

func TestMain(m *testing.M) {
	scan.RunChild()
	m.Run()
}
