// Pantry has the better name, and is no server.
package main

func main() {}
