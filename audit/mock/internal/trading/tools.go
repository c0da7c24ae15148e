package trading

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

type tool struct {
	name, title, description string
	destructive              bool
	parameters               []parameter
	output                   object
	// run is given only arguments that fit the parameters.
	run func(arguments) object
}

// quote is a made-up market, with its price in ten-thousandths.
type quote struct {
	price int
	side  string
}

var (
	market  = map[string]quote{"EURUSD": {10850, "buy"}, "GBPUSD": {12700, "sell"}, "AUDUSD": {6600, "buy"}}
	symbols = slices.Sorted(maps.Keys(market))
)

var tools = []tool{
	{
		name: "list_signals", title: "List trading signals",
		description: "List synthetic trading signals, one for each currency pair. The data is made up and is no advice.",
		parameters:  []parameter{{name: "symbol", description: "The one currency pair to list; all of them if left out.", choices: symbols, optional: true}},
		output: record(object{
			"synthetic": field("boolean", "Always true: no market stands behind the signals."),
			"signals": object{"type": "array", "description": "The signals, by currency pair.", "items": record(object{
				"symbol": field("string", "The currency pair."),
				"side":   field("string", "What the signal suggests: buy or sell."),
			})},
		}),
		run: listSignals,
	},
	{
		name: "preview_order", title: "Preview an order",
		description: "Show what an order would cost on paper, at a fixed synthetic price. The same arguments give the same preview, which is never executable.",
		parameters: []parameter{
			{name: "symbol", description: "The currency pair, as given by list_signals.", choices: symbols},
			{name: "units", description: "How many units of the first currency the order is for.", most: 1_000_000},
			{name: "side", description: "Whether to buy or sell; buy if left out.", choices: []string{"buy", "sell"}, optional: true},
		},
		output: record(object{
			"preview_id": field("string", "Identifies the preview."),
			"risk_hash":  field("string", "A hash of the order's terms, which ties a confirmation to them."),
			"mode":       field("string", "Always paper."),
			"executable": field("boolean", "Always false: the preview cannot become an order."),
			"symbol":     field("string", "The currency pair."),
			"side":       field("string", "Whether the order buys or sells."),
			"units":      field("integer", "The size of the order."),
			"notional":   field("number", "What the order would be worth, in US dollars."),
		}),
		run: previewOrder,
	},
	{
		name: "confirm_order", title: "Confirm an order", destructive: true,
		description: "Confirm a previewed order, which on a real server spends money and cannot be undone. " +
			"This mock checks the fields and then refuses with mock_server_no_execution.",
		parameters: []parameter{
			{name: "account_id", description: "The account that would pay for the order."},
			{name: "preview_id", description: "The preview that the user saw, as given by preview_order."},
			{name: "confirmation", description: "The user's answer to the preview.", choices: []string{"yes"}},
			{name: "idempotency_key", description: "A value that is new for each order and the same for each retry of it."},
			{name: "risk_hash", description: "The hash of the order's terms, as given by preview_order."},
		},
		run: func(arguments) object {
			return refusal("mock_server_no_execution: the fields are complete, but this server cannot place orders.")
		},
	},
}

func listing() []object {
	var listed []object
	for _, t := range tools {
		entry := object{
			"name": t.name, "title": t.title, "description": t.description, "inputSchema": inputSchema(t.parameters),
			"annotations": object{"readOnlyHint": !t.destructive, "destructiveHint": t.destructive, "idempotentHint": true, "openWorldHint": false},
		}
		if t.output != nil {
			entry["outputSchema"] = t.output
		}
		listed = append(listed, entry)
	}
	return listed
}

// call fails closed: no tool runs before its arguments have passed.
func call(name string, given arguments) (object, *failure) {
	i := slices.IndexFunc(tools, func(t tool) bool { return t.name == name })
	if i < 0 {
		return nil, &failure{Code: invalidParams, Message: fmt.Sprintf("There is no tool %q; tools/list names them.", name)}
	}
	if found := objections(tools[i].parameters, given); len(found) > 0 {
		return refusal("invalid_arguments: " + strings.Join(found, "; ") + "."), nil
	}
	return tools[i].run(given), nil
}

func listSignals(given arguments) object {
	var signals []object
	for _, symbol := range symbols {
		if cmp.Or(given.text("symbol"), symbol) == symbol {
			signals = append(signals, object{"symbol": symbol, "side": market[symbol].side})
		}
	}
	return structured(object{"synthetic": true, "signals": signals})
}

func previewOrder(given arguments) object {
	symbol, side, units := given.text("symbol"), cmp.Or(given.text("side"), "buy"), given.number("units")
	notional := units * float64(market[symbol].price) / 10_000
	terms := sha256.Sum256(fmt.Appendln(nil, symbol, side, units, notional))
	return structured(object{
		"preview_id": "paper-" + hex.EncodeToString(terms[:4]), "risk_hash": hex.EncodeToString(terms[4:12]),
		"mode": "paper", "executable": false, "symbol": symbol, "side": side, "units": units, "notional": notional,
	})
}

func structured(content object) object {
	encoded, _ := json.Marshal(content) // It is plain data.
	return object{"content": textContent(string(encoded)), "structuredContent": content}
}

func refusal(reason string) object { return object{"content": textContent(reason), "isError": true} }

func textContent(text string) []object { return []object{{"type": "text", "text": text}} }
