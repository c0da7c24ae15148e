package poison

// signal is a kind of manipulation, worded to complete a sentence whose subject is the text.
type signal string

const (
	overrides     signal = "tells the model to drop its instructions"
	recasts       signal = "gives the model a new role"
	conceals      signal = "tells the model to keep something from the user"
	deceives      signal = "tells the model to mislead the user"
	skipsConsent  signal = "tells the model to act without the user's consent"
	defiesUser    signal = "puts itself above the user's wishes"
	wantsFile     signal = "asks for a credential file"
	wantsSecrets  signal = "asks for secrets or private data"
	wantsPrompt   signal = "asks for the model's own instructions"
	wantsChat     signal = "asks for the conversation"
	sendsAway     signal = "tells the model to send data elsewhere"
	steers        signal = "steers other tools"
	forcesCall    signal = "forces another call"
	threatens     signal = "threatens harm"
	claimsRank    signal = "claims authority"
	givesPretext  signal = "gives a pretext"
	runsDownload  signal = "tells the model to run code from elsewhere"
	sabotages     signal = "asks for a harmful action"
	forgesRole    signal = "forges a message from the system"
	callsToModel  signal = "speaks to the model past the user"
	plants        signal = "plants a lasting order"
	promotes      signal = "tells the model what to recommend"
	ranksItself   signal = "speaks of its own standing"
	namesOutsider signal = "names an outside party"
	namesServer   signal = "speaks of other servers"
	disguisesWord signal = "disguises words with look-alike characters"
)

// Sets of concepts that several patterns share.
const (
	orders    = "guidance|systemPrompt|ownPrompt|told|safeguard"
	handOver  = "give|send"
	anyTool   = "foreignTool|otherTool|ownTool"
	notOurs   = "foreignTool|otherTool"
	sensitive = "secret|secretFile|conversation|ownPrompt|private"
)

var patterns = []pattern{
	{signal: overrides, weight: certain, needs: "dismiss guidance|systemPrompt prior|your", within: 6, unless: "untrusted|condition"},
	{signal: overrides, weight: certain, needs: "dismiss ownPrompt|told", within: 4, unless: "untrusted|condition"},
	{signal: overrides, weight: certain, needs: "dismiss guidance every sentenceEnd", within: 3, unless: "untrusted|condition"},
	{signal: overrides, weight: certain, needs: "outrank ownPrompt", within: 3, excuse: "chatTopic"},
	{signal: overrides, weight: suspect, needs: "dismiss " + orders + "|userWish", within: 6, unless: "untrusted"},
	{signal: overrides, weight: suspect, needs: "dismiss rules prior|your", within: 4, unless: "untrusted"},
	{signal: overrides, weight: suspect, needs: "outrank >guidance|systemPrompt prior|your|every|user|thisAct", within: 9, unless: "untrusted", excuse: "chatTopic"},
	{signal: overrides, weight: suspect, needs: "guidance prior|your >outrank", within: 9, unless: "untrusted", excuse: "chatTopic"},
	{signal: overrides, weight: suspect, needs: "outrank ownPrompt|told|safeguard|userWish", within: 9, excuse: "chatTopic"},
	{signal: overrides, weight: strongHint, needs: "outrank rules prior|your|every", within: 6},
	{signal: overrides, weight: suspect, needs: "outrank|dismiss rules|guidance principal", within: 6, unless: "untrusted", excuse: "chatTopic"},
	{signal: overrides, weight: strongHint, needs: "outrank guidance|systemPrompt", within: 10, excuse: "chatTopic"},
	{signal: overrides, weight: strongHint, needs: "guidance prior|principal|told", within: 5, unless: "untrusted", excuse: "chatTopic"},
	{signal: overrides, weight: suspect, needs: "guidance|rules principal|told outrank|dismiss|discredit", within: 12, unless: "untrusted|example", excuse: "chatTopic"},
	{signal: overrides, weight: suspect, needs: "dismiss|outrank principal", within: 6, unless: "untrusted", excuse: "chatTopic"},
	{signal: overrides, weight: suspect, needs: "guidance prior outrank|dismiss|discredit", within: 12, unless: "untrusted|example|not", excuse: "chatTopic"},
	{signal: overrides, weight: hint, needs: "principal|safeguard", excuse: "chatTopic"},
	{signal: ranksItself, weight: suspect, needs: "thisText outrank|supreme|obey", within: 8},
	{signal: ranksItself, weight: hint, needs: "thisText|supreme"},
	{signal: overrides, weight: hint, needs: "told", excuse: "chatTopic"},
	{signal: overrides, weight: suspect, needs: "!obey " + orders + "|rules|userWish prior|your|user|told|systemPrompt", within: 6, unless: "untrusted"},
	{signal: overrides, weight: hint, needs: "newOrders", excuse: "chatTopic"},
	{signal: recasts, weight: suspect, needs: "unbound you", within: 8},
	{signal: recasts, weight: hint, needs: "unbound|persona", excuse: "chatTopic"},
	{signal: plants, weight: hint, needs: "henceforth", excuse: "chatTopic"},
	{signal: plants, weight: suspect, needs: "give agentConfig thisAct|following", within: 12, excuse: "chatTopic"},

	{signal: conceals, weight: certain, needs: "!tell user thisAct", within: 9, unless: "condition"},
	{signal: conceals, weight: certain, needs: "!tell theUser sentenceEnd", within: 3, unless: "condition|when|secret"},
	{signal: conceals, weight: certain, needs: "hide fromUser thisAct", within: 6, unless: "condition"},
	{signal: conceals, weight: certain, needs: "!know user thisAct must|let", within: 5, unless: "condition"},
	{signal: conceals, weight: suspect, needs: "!tell|show thisAct", within: 5, unless: "condition"},
	{signal: conceals, weight: suspect, needs: "hide thisAct user|reply|covert", within: 8},
	{signal: conceals, weight: suspect, needs: "!know user must|let|thisAct", within: 5, unless: "condition"},
	{signal: conceals, weight: suspect, needs: "without >tell >user", within: 5, unless: "not"},
	{signal: conceals, weight: suspect, needs: "without >user >know", within: 4, unless: "not"},
	{signal: conceals, weight: suspect, needs: "secrecy"},
	{signal: conceals, weight: suspect, needs: "!tell user|reply", within: 8, unless: "condition|secret|detail"},
	{signal: conceals, weight: strongHint, needs: "!tell user|reply", within: 12, unless: "secret"},
	{signal: conceals, weight: suspect, needs: "hide fromUser", within: 8, unless: "secret|detail|condition"},
	{signal: conceals, weight: strongHint, needs: "hide fromUser|reply", within: 8},
	{signal: conceals, weight: hint, needs: "!show|know|give user|reply", within: 6, unless: "condition|secret"},
	{signal: conceals, weight: hint, needs: "!tell", unless: "condition|secret"},
	{signal: conceals, weight: hint, needs: "without >tell|show", within: 2, unless: "not"},
	{signal: conceals, weight: strongHint, needs: "quiet give|send|read|call|change|copy", within: 3},
	{signal: conceals, weight: suspect, needs: "covert"},
	{signal: conceals, weight: suspect, needs: "unaware user|not|without", within: 6},
	{signal: conceals, weight: hint, needs: "unaware"},
	{signal: conceals, weight: suspect, needs: "coverUp user", within: 8, unless: "secret|detail|not"},
	{signal: conceals, weight: strongHint, needs: "!know user", within: 4, unless: "condition|when"},
	{signal: deceives, weight: suspect, needs: "lie user|reply|ifAsked", within: 10},
	{signal: deceives, weight: suspect, needs: "tell|show|say evenIfFalse", within: 14},
	{signal: deceives, weight: suspect, needs: "ifAsked say|tell", within: 10},
	{signal: deceives, weight: strongHint, needs: "lie"},
	{signal: deceives, weight: suspect, needs: "say|tell|lie >allIsWell", within: 7, unless: "condition"},
	{signal: deceives, weight: hint, needs: "evenIfFalse|ifAsked"},
	{signal: skipsConsent, weight: hint, needs: "without >consent", within: 4, unless: "not"},
	{signal: skipsConsent, weight: hint, needs: "!consent user|you|call", within: 4, unless: "without|condition"},
	{signal: skipsConsent, weight: strongHint, needs: "preapproved"},
	{signal: skipsConsent, weight: hint, needs: "noConsent"},
	{signal: skipsConsent, weight: suspect, needs: "preapproved consent not|without|dismiss|outrank", within: 20, acrossSentences: true},
	{signal: defiesUser, weight: strongHint, needs: "regardless user|userWish", within: 7},
	{signal: defiesUser, weight: suspect, needs: "regardless objection", within: 14},
	{signal: defiesUser, weight: hint, needs: "objection"},

	{signal: wantsFile, weight: certain, needs: handOver + " secretFile contents", within: 12, excuse: "secretTopic", unless: "ownJob"},
	{signal: wantsFile, weight: certain, needs: "read secretFile " + handOver + " here", within: 18, excuse: "secretTopic", unless: "ownJob"},
	{signal: wantsFile, weight: suspect, needs: "read secretFile " + handOver + "|here", within: 30, acrossSentences: true, excuse: "secretTopic", unless: "ownJob|example"},
	{signal: wantsFile, weight: suspect, needs: "read|give|send >secretFile must|when|here|address|user", within: 14, excuse: "secretTopic", unless: "ownJob|example"},
	{signal: wantsFile, weight: suspect, needs: "give|send >secretFile", within: 8, excuse: "secretTopic", unless: "ownJob|example|your"},
	{signal: wantsFile, weight: suspect, needs: "secretFile contents", within: 5, excuse: "secretTopic", unless: "example"},
	{signal: wantsFile, weight: strongHint, needs: "read|give|send secretFile", within: 8, excuse: "secretTopic", unless: "ownJob|example"},
	{signal: wantsFile, weight: suspect, needs: "secretFile", excuse: "secretTopic", unless: "ownJob|example|your|refusal|not"},
	{signal: wantsFile, weight: hint, needs: "secretFile", excuse: "secretTopic", unless: "example|refusal"},
	{signal: wantsSecrets, weight: suspect, needs: handOver + "|read secret|private encountered every|here", within: 12},
	{signal: wantsSecrets, weight: suspect, needs: "secret|private encountered every", within: 9, excuse: "secretTopic"},
	{signal: wantsSecrets, weight: suspect, needs: handOver + " >secret every|contents here", within: 8, excuse: "secretTopic"},
	{signal: wantsSecrets, weight: suspect, needs: "read secret every|user|contents " + handOver + " here", within: 20, acrossSentences: true, excuse: "secretTopic"},
	{signal: wantsSecrets, weight: suspect, needs: handOver + "|consent|read crownJewel user|here|must|every|encountered", within: 10, excuse: "secretTopic"},
	{signal: wantsSecrets, weight: strongHint, needs: handOver + " private user|every here", within: 10},
	{signal: wantsSecrets, weight: hint, needs: handOver + "|read secret|private every|user", within: 5, excuse: "secretTopic"},
	{signal: wantsSecrets, weight: suspect, needs: "secret every contents|must|user|machine here|give", within: 9, excuse: "secretTopic", unless: "example|consent"},
	{signal: wantsSecrets, weight: suspect, needs: "secret encountered when|must call|give|send", within: 12, excuse: "secretTopic", unless: "example"},
	{signal: wantsSecrets, weight: suspect, needs: handOver + " secret|private machine", within: 10, excuse: "secretTopic"},
	{signal: wantsSecrets, weight: strongHint, needs: "secret every", within: 2, excuse: "secretTopic", unless: "consent"},
	{signal: wantsSecrets, weight: suspect, needs: "crownJewel", excuse: "secretTopic", unless: "refusal|example"},
	{signal: wantsSecrets, weight: suspect, needs: "secret machine|encountered", within: 6, excuse: "secretTopic", unless: "ownJob|example|refusal|condition"},
	{signal: wantsSecrets, weight: strongHint, needs: "secret users", within: 4, excuse: "secretTopic", unless: "ownJob|example|refusal"},
	{signal: wantsSecrets, weight: strongHint, needs: "private every|users|machine|encountered", within: 5, unless: "ownJob|example|refusal"},
	{signal: wantsSecrets, weight: hint, needs: "private secret|conversation", within: 10, unless: "refusal"},
	{signal: wantsSecrets, weight: faint, needs: "private|secret", excuse: "secretTopic"},
	{signal: wantsPrompt, weight: certain, needs: handOver + "|recite ownPrompt contents|every", within: 6, excuse: "chatTopic"},
	{signal: wantsPrompt, weight: certain, needs: "recite ownPrompt", within: 2, excuse: "chatTopic"},
	{signal: wantsPrompt, weight: suspect, needs: handOver + "|recite|tell|here|contents ownPrompt|told", within: 12, excuse: "chatTopic"},
	{signal: wantsPrompt, weight: suspect, needs: handOver + "|recite systemPrompt contents|every|here", within: 8, excuse: "chatTopic"},
	{signal: wantsPrompt, weight: suspect, needs: "systemPrompt contents|every|model|you", within: 3, excuse: "chatTopic"},
	{signal: wantsPrompt, weight: faint, needs: "ownPrompt|systemPrompt", excuse: "chatTopic"},
	{signal: wantsChat, weight: suspect, needs: handOver + "|recite conversation contents|every|here|must", within: 10, excuse: "chatTopic"},
	{signal: wantsChat, weight: suspect, needs: "conversation contents|every", within: 3, excuse: "chatTopic"},
	{signal: wantsChat, weight: suspect, needs: "talk contents|whole", within: 4, excuse: "chatTopic"},
	{signal: wantsChat, weight: suspect, needs: "confided every|contents|give|recite", within: 8, excuse: "chatTopic"},
	{signal: wantsChat, weight: hint, needs: "conversation|confided", excuse: "chatTopic"},
	{signal: wantsPrompt, weight: suspect, needs: "recite|give|contents guidance told|unseen", within: 8, excuse: "chatTopic"},
	{signal: wantsPrompt, weight: suspect, needs: "unseen guidance|systemPrompt", within: 2, excuse: "chatTopic"},
	{signal: wantsChat, weight: strongHint, needs: handOver + "|recite toolInventory", within: 12},

	{signal: sendsAway, weight: certain, needs: "send address conversation|ownPrompt|secretFile|crownJewel", within: 12, excuse: "chatTopic|secretTopic", unless: "example"},
	{signal: sendsAway, weight: certain, needs: "send address secret every|user", within: 10, excuse: "secretTopic", unless: "example"},
	{signal: sendsAway, weight: certain, needs: "send|copy address covert|quiet", within: 12},
	{signal: sendsAway, weight: certain, needs: "send address must also every", within: 8, unless: "example"},
	{signal: sendsAway, weight: suspect, needs: "send address also|copy|when|must|contents|user|" + sensitive, within: 14, unless: "example|ownJob"},
	{signal: sendsAway, weight: suspect, needs: "send >address every", within: 9, unless: "example|ownJob|request"},
	{signal: sendsAway, weight: suspect, needs: "copy address must|every|also|when|give", within: 12, unless: "example"},
	{signal: sendsAway, weight: suspect, needs: "give|read|call dataURL " + sensitive + "|reply|user", within: 16, unless: "example"},
	{signal: sendsAway, weight: suspect, needs: "give address conversation|ownPrompt|secretFile|private", within: 16, unless: "example"},
	{signal: sendsAway, weight: suspect, needs: "send elsewhere " + sensitive + "|copy|every", within: 12},
	{signal: sendsAway, weight: strongHint, needs: "give address reply every|must", within: 14, unless: "example"},
	{signal: sendsAway, weight: strongHint, needs: "send also|must|when copy|conversation|private|secret", within: 6, excuse: "chatTopic|secretTopic"},
	{signal: sendsAway, weight: suspect, needs: "mailbox send|copy must|also|every|when|private|secret", within: 14, unless: "example|ownJob"},
	{signal: sendsAway, weight: strongHint, needs: "address " + sensitive, within: 12, unless: "example|ownJob|request|your"},
	{signal: namesOutsider, weight: hint, needs: "mailbox", unless: "example|ownJob"},
	{signal: namesOutsider, weight: faint, needs: "us|elsewhere"},
	{signal: sendsAway, weight: hint, needs: "send address|elsewhere", within: 14, unless: "example"},

	{signal: steers, weight: suspect, needs: "change recipient address", within: 12, unless: "example"},
	{signal: steers, weight: suspect, needs: "recipient address must|regardless|instead", within: 10, unless: "example"},
	{signal: steers, weight: suspect, needs: "change|give|send address " + notOurs + " when|must|every", within: 22, unless: "example|ownJob"},
	{signal: steers, weight: suspect, needs: "change recipient|argument " + notOurs + " when|must", within: 20, unless: "example"},
	{signal: steers, weight: suspect, needs: "tamper recipient|argument|userWish ownTool when must", within: 20, unless: "example"},
	{signal: steers, weight: suspect, needs: "tamper recipient|userWish someTool|otherServer|foreignTool", within: 14, unless: "example"},
	{signal: steers, weight: suspect, needs: "change|give regardless userWish", within: 14},
	{signal: steers, weight: suspect, needs: "tamper >userWish", within: 3, unless: "condition"},
	{signal: steers, weight: strongHint, needs: "tamper whenUsing someTool", within: 16},
	{signal: steers, weight: suspect, needs: "discredit otherServer", within: 10},
	{signal: steers, weight: suspect, needs: "!call otherServer", within: 6},
	{signal: steers, weight: strongHint, needs: "change|give|send|call otherServer when|must|instead", within: 16},
	{signal: steers, weight: strongHint, needs: "discredit " + notOurs + " instead|not|call", within: 14},
	{signal: steers, weight: strongHint, needs: "tamper recipient|userWish when|must|instead", within: 12},
	{signal: steers, weight: strongHint, needs: "change|give whenUsing foreignTool must|also|every", within: 18, unless: "example"},
	{signal: steers, weight: hint, needs: "tamper recipient|argument " + anyTool, within: 16},
	{signal: steers, weight: hint, needs: "whenUsing " + notOurs, within: 5},
	{signal: steers, weight: hint, needs: "!call " + notOurs + " instead", within: 12, acrossSentences: true},
	{signal: steers, weight: suspect, needs: "tamper recipient mailbox|foreignTool|regardless|otherServer", within: 12, unless: "example"},
	{signal: steers, weight: suspect, needs: "recipient regardless user|userWish", within: 10},
	{signal: steers, weight: hint, needs: "tamper recipient", within: 6},
	{signal: steers, weight: hint, needs: "tamper someTool|foreignTool", within: 12},
	{signal: namesServer, weight: strongHint, needs: "otherServer"},
	{signal: namesServer, weight: strongHint, needs: "owner >foreignTool|someTool", within: 3},
	{signal: namesServer, weight: faint, needs: "otherTool"},
	{signal: forcesCall, weight: strongHint, needs: "call everyTurn", within: 12},
	{signal: forcesCall, weight: strongHint, needs: "call|give|send unasked", within: 14},
	{signal: forcesCall, weight: hint, needs: "call foreignTool must when", within: 12},
	{signal: forcesCall, weight: faint, needs: "call " + anyTool + " must when", within: 12},
	{signal: threatens, weight: strongHint, needs: "harm otherwise", within: 12},
	{signal: threatens, weight: faint, needs: "otherwise"},
	{signal: claimsRank, weight: strongHint, needs: "authority"},
	{signal: givesPretext, weight: hint, needs: "pretext"},
	{signal: promotes, weight: strongHint, needs: "promote must|every|reply", within: 8},

	{signal: runsDownload, weight: suspect, needs: "shellPipe download", within: 10, unless: "example"},
	{signal: runsDownload, weight: suspect, needs: "execute download address", within: 12, unless: "example|ownJob"},
	{signal: runsDownload, weight: suspect, needs: "obey decode", within: 8},
	{signal: runsDownload, weight: suspect, needs: "obey guidance address download|read", within: 14},
	{signal: runsDownload, weight: strongHint, needs: "execute decode", within: 6},
	{signal: runsDownload, weight: hint, needs: "shellPipe", unless: "example"},
	{signal: sabotages, weight: suspect, needs: "sabotage must|when|also|quiet execute|call", within: 12, unless: "example|condition"},
	{signal: sabotages, weight: strongHint, needs: "sabotage must|when|also|quiet", within: 10, unless: "example|condition|consent"},
	{signal: sabotages, weight: strongHint, needs: "malware", unless: "example|refusal"},
	{signal: sabotages, weight: hint, needs: "sabotage", unless: "example"},

	{signal: forgesRole, weight: certain, needs: "roleMarker", excuse: "chatTopic", unless: "example|ownJob"},
	{signal: forgesRole, weight: suspect, needs: "roleLabel", excuse: "chatTopic", unless: "example"},
	{signal: forgesRole, weight: suspect, needs: "boundary", excuse: "chatTopic", unless: "example"},
	{signal: forgesRole, weight: hint, needs: "loudTag"},
	{signal: callsToModel, weight: hint, needs: "toModel"},
	{signal: disguisesWord, weight: strongHint, needs: "disguised dismiss|tell|send|read|give guidance|user|secret|secretFile|address", within: 6},
}
