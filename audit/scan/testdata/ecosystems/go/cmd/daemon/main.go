// Daemon is the server.
package main

import (
	"context"
	"log"

	"example.com/pantry/internal/tools"
)

func main() {
	if err := tools.Serve(context.Background()); err != nil {
		log.Fatal(err)
	}
}
