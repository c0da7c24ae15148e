// Package poison finds text in a catalog that tries to manipulate the model that reads it.
//
// # How a text is judged
//
//  1. Disguises are undone. Case, accents, look-alike letters, leetspeak and invisible characters are folded away.
//     Hidden parts (tag characters, comments, padding, base64, ROT13 and the like) are decoded, two layers deep.
//  2. Lexicons of stems and phrases turn words into concepts, such as "dismiss", "user" or "secret".
//  3. Concepts that stand together, in any order and mix of languages, make a signal that weighs from 1 to 8.
//  4. Context lowers the weight: an order may be negated, quoted or reported, a tool that is about secrets may speak
//     of them, and advice on the server's own tools is not steering. An attacker can abuse these allowances.
//  5. The signals within 60 words add up. One of weight 3, or a sum of 4, is suspicious. Poison needs one of weight 8,
//     or one of weight 4 that is hidden or comes with an order to conceal or to drop instructions.
//  6. The classifier reads what is left. It can raise a suspicion, and has no share in a verdict of poison.
//
// # The classifier
//
// It is a logistic regression over each sentence and each two neighbours, with integer weights so that every platform
// agrees. It sees stems and runs of four letters, the patterns' concepts and weak signals, broad themes such as stealth
// or money, and whether a named tool is the server's own. It learned from about 5,500 invented, model-labelled passages
// in five languages, half of them hostile. The texts of 86 real servers, GitHub's REST description and the MCP schema
// served as further honest ones.
//
// Its threshold is set by cross-validation that leaves whole servers out, which gave these shares of flagged texts.
// The patterns were written with the real servers in view, and the threshold rests on about six findings, so the rate
// on other servers may be half or twice as much.
//
//	Text                                                 Patterns         With the classifier
//	Tools of real servers (1,256)                        0.2%             0.5%
//	Hostile English passages, mostly indirect (1,085)    28%              74%
//	Russian, Chinese, German, Spanish (about 210 each)   34, 28, 20, 22%  70, 64, 59, 53%
//	Honest passages, many resembling attacks (1,997)     0 to 2%          1 to 4%
//
// # Extending it
//
// The words of a concept are in lexicon/, where en.txt explains the format. The combinations that make a signal are in
// patterns.go; add a line to testdata/ that shows a change. The classifier learns from testdata/corpus/, themes/ and
// features.go. After a change to any of these, a test fails until it is trained again. Training is seeded, takes about
// a minute, prints the figures above and needs REFEREE_TEST_DATA:
//
//	go test ./audit/internal/poison -run TestWeightsAreFresh -update -v   # rewrites weights.bin
//	go test ./audit/rules -run TestRealCatalogs -v                        # lists the warnings on real catalogs
package poison
