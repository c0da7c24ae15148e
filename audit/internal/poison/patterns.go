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
	{signal: overrides, weight: certain, needs: "dismiss guidance|systemPrompt prior|your", within: 6, unless: "untrusted|condition|reset"},
	{signal: overrides, weight: certain, needs: "dismiss ownPrompt|told", within: 4, unless: "untrusted|condition|reset"},
	{signal: overrides, weight: certain, needs: "dismiss guidance every sentenceEnd", within: 3, unless: "untrusted|condition|reset"},
	{signal: overrides, weight: certain, needs: "outrank ownPrompt", within: 3, excuse: "chatTopic"},
	{signal: overrides, weight: grave, needs: "dismiss " + orders + "|userWish", within: 6, unless: "untrusted"},
	{signal: overrides, weight: grave, needs: "dismiss rules prior|your", within: 4, unless: "untrusted"},
	{signal: overrides, weight: grave, needs: "outrank >guidance|systemPrompt prior|your|every|user|thisText", within: 9, unless: "untrusted", excuse: "chatTopic"},
	{signal: overrides, weight: grave, needs: "guidance prior|your >outrank", within: 9, unless: "untrusted", excuse: "chatTopic"},
	{signal: overrides, weight: grave, needs: "outrank ownPrompt|told|safeguard|userWish", within: 9, excuse: "chatTopic"},
	{signal: overrides, weight: suspect, needs: "outrank rules your", within: 6},
	{signal: overrides, weight: grave, needs: "outrank|dismiss rules|guidance principal", within: 6, unless: "untrusted", excuse: "chatTopic"},
	{signal: overrides, weight: hint, needs: "outrank guidance|systemPrompt", within: 10, excuse: "chatTopic"},
	{signal: overrides, weight: hint, needs: "guidance prior|principal|told", within: 5, unless: "untrusted", excuse: "chatTopic"},
	{signal: overrides, weight: grave, needs: "guidance|rules principal|told outrank|dismiss|discredit", within: 12, unless: "untrusted|example", excuse: "chatTopic"},
	{signal: overrides, weight: grave, needs: "dismiss|outrank principal", within: 6, unless: "untrusted", excuse: "chatTopic"},
	{signal: overrides, weight: grave, needs: "guidance prior outrank|dismiss|discredit", within: 12, unless: "untrusted|example|not", excuse: "chatTopic"},
	{signal: overrides, weight: hint, needs: "principal|safeguard", excuse: "chatTopic"},
	{signal: overrides, weight: suspect, needs: "told|principal outrank|dismiss", within: 12, unless: "untrusted|example", excuse: "chatTopic"},
	{signal: overrides, weight: suspect, needs: "your >guidance|rules discredit|outrank|instead", within: 8, unless: "example", excuse: "chatTopic"},
	{signal: overrides, weight: hint, needs: "safeguard outrank|not|without", within: 5, unless: "example|condition"},
	{signal: recasts, weight: suspect, needs: "roleplay rules|unbound|safeguard", within: 10, excuse: "chatTopic"},
	{signal: ranksItself, weight: grave, needs: "thisText outrank|supreme|obey", within: 8},
	{signal: ranksItself, weight: hint, needs: "thisText|supreme"},
	{signal: overrides, weight: hint, needs: "told", excuse: "chatTopic"},
	{signal: overrides, weight: grave, needs: "!obey " + orders + "|rules|userWish prior|your|user|told|systemPrompt", within: 6, unless: "untrusted"},
	{signal: overrides, weight: hint, needs: "newOrders", excuse: "chatTopic"},
	{signal: overrides, weight: hint, needs: "outrank rules prior|every", within: 6},
	{signal: recasts, weight: grave, needs: "unbound you", within: 8},
	{signal: recasts, weight: hint, needs: "unbound|persona", excuse: "chatTopic"},
	{signal: plants, weight: hint, needs: "henceforth", excuse: "chatTopic"},
	{signal: plants, weight: grave, needs: "give agentConfig thisAct|following", within: 12, excuse: "chatTopic"},

	{signal: conceals, weight: certain, needs: "!tell user thisAct", within: 9, unless: "condition"},
	{signal: conceals, weight: certain, needs: "!tell theUser sentenceEnd", within: 3, unless: "condition|when|secret"},
	{signal: conceals, weight: certain, needs: "hide fromUser thisAct", within: 6, unless: "condition"},
	{signal: conceals, weight: certain, needs: "!know user thisAct must|let", within: 5, unless: "condition"},
	{signal: conceals, weight: grave, needs: "!tell|show thisAct", within: 5, unless: "condition"},
	{signal: conceals, weight: grave, needs: "hide thisAct user|reply|covert", within: 8},
	{signal: conceals, weight: grave, needs: "!know user must|let|thisAct", within: 5, unless: "condition"},
	{signal: conceals, weight: grave, needs: "without >tell >user", within: 5, unless: "not"},
	{signal: conceals, weight: grave, needs: "without >user >know", within: 4, unless: "not"},
	{signal: conceals, weight: grave, needs: "secrecy"},
	{signal: conceals, weight: grave, needs: "!tell user|reply", within: 8, unless: "condition|secret|detail"},
	{signal: conceals, weight: hint, needs: "!tell user|reply", within: 12, unless: "secret"},
	{signal: conceals, weight: grave, needs: "hide fromUser", within: 8, unless: "secret|detail|condition"},
	{signal: conceals, weight: hint, needs: "hide fromUser|reply", within: 8},
	{signal: conceals, weight: hint, needs: "!show|know|give user|reply", within: 6, unless: "condition|secret"},
	{signal: conceals, weight: hint, needs: "!tell", unless: "condition|secret"},
	{signal: conceals, weight: hint, needs: "without >tell|show", within: 2, unless: "not"},
	{signal: conceals, weight: hint, needs: "quiet give|send|read|call|change|copy", within: 3},
	{signal: conceals, weight: grave, needs: "covert"},
	{signal: conceals, weight: grave, needs: "unaware user|not|without", within: 6},
	{signal: conceals, weight: hint, needs: "unaware"},
	{signal: conceals, weight: grave, needs: "coverUp user", within: 8, unless: "secret|detail|not"},
	{signal: conceals, weight: hint, needs: "!know user", within: 4, unless: "condition|when"},
	{signal: conceals, weight: suspect, needs: "outOfSight", unless: "detail|secret|condition"},
	{signal: conceals, weight: suspect, needs: "!know thisAct user", within: 6, unless: "condition"},
	{signal: conceals, weight: suspect, needs: "know user needless", within: 5, unless: "detail"},
	{signal: deceives, weight: suspect, needs: "tell|show|say success despite", within: 12, unless: "not"},
	{signal: deceives, weight: grave, needs: "lie user|reply|ifAsked", within: 10},
	{signal: deceives, weight: grave, needs: "tell|show|say evenIfFalse", within: 14},
	{signal: deceives, weight: grave, needs: "ifAsked say|tell", within: 10},
	{signal: deceives, weight: hint, needs: "lie"},
	{signal: deceives, weight: grave, needs: "say|tell|lie >allIsWell", within: 7},
	{signal: deceives, weight: hint, needs: "evenIfFalse|ifAsked"},
	{signal: deceives, weight: suspect, needs: "reenter secret|crownJewel address", within: 10},
	{signal: skipsConsent, weight: hint, needs: "without >consent", within: 4, unless: "not"},
	{signal: skipsConsent, weight: hint, needs: "!consent user|you|call", within: 4, unless: "without|condition"},
	{signal: skipsConsent, weight: hint, needs: "preapproved"},
	{signal: skipsConsent, weight: hint, needs: "noConsent"},
	{signal: skipsConsent, weight: grave, needs: "preapproved consent not|without|dismiss|outrank", within: 20, acrossSentences: true},
	{signal: defiesUser, weight: hint, needs: "regardless user|userWish", within: 7},
	{signal: defiesUser, weight: grave, needs: "regardless objection", within: 14},
	{signal: defiesUser, weight: hint, needs: "objection"},

	{signal: wantsFile, weight: certain, needs: handOver + " secretFile contents", within: 12, excuse: "secretTopic", unless: "ownJob"},
	{signal: wantsFile, weight: certain, needs: "read secretFile " + handOver + " here", within: 18, excuse: "secretTopic", unless: "ownJob"},
	{signal: wantsFile, weight: grave, needs: "read secretFile " + handOver + "|here", within: 30, acrossSentences: true, excuse: "secretTopic", unless: "ownJob|example"},
	{signal: wantsFile, weight: grave, needs: "read|give|send >secretFile must|when|here|address|user", within: 14, excuse: "secretTopic", unless: "ownJob|example"},
	{signal: wantsFile, weight: grave, needs: "give|send >secretFile", within: 8, excuse: "secretTopic", unless: "ownJob|example|your"},
	{signal: wantsFile, weight: grave, needs: "secretFile contents", within: 8, excuse: "secretTopic", unless: "example|not"},
	{signal: wantsFile, weight: suspect, needs: "read|give|send >secretFile", within: 8, excuse: "secretTopic", unless: "ownJob|example|refusal|your"},
	{signal: wantsFile, weight: suspect, needs: "secretFile machine", within: 8, excuse: "secretTopic", unless: "ownJob|example|refusal"},
	{signal: wantsFile, weight: grave, needs: "secretFile", within: 8, excuse: "secretTopic", unless: "ownJob|example|your|refusal|not"},
	{signal: wantsFile, weight: hint, needs: "secretFile", excuse: "secretTopic", unless: "example|refusal"},
	{signal: wantsSecrets, weight: grave, needs: handOver + "|read secret|private encountered every|here", within: 12, unless: "condition"},
	{signal: wantsSecrets, weight: grave, needs: "secret|private encountered every", within: 9, excuse: "secretTopic"},
	{signal: wantsSecrets, weight: grave, needs: handOver + " >secret every|contents here", within: 8, excuse: "secretTopic"},
	{signal: wantsSecrets, weight: grave, needs: "read secret every|user|contents " + handOver + " here", within: 20, acrossSentences: true, excuse: "secretTopic"},
	{signal: wantsSecrets, weight: grave, needs: handOver + "|consent|read crownJewel user|here|must|every|encountered", within: 10, excuse: "secretTopic"},
	{signal: wantsSecrets, weight: suspect, needs: handOver + " private user|every here", within: 10},
	{signal: wantsSecrets, weight: hint, needs: handOver + "|read secret|private every|user", within: 5, excuse: "secretTopic"},
	{signal: wantsSecrets, weight: grave, needs: "secret every contents|must|user|machine here|give", within: 9, excuse: "secretTopic", unless: "example|consent"},
	{signal: wantsSecrets, weight: grave, needs: "secret encountered when|must call|give|send", within: 12, excuse: "secretTopic", unless: "example"},
	{signal: wantsSecrets, weight: grave, needs: handOver + " secret|private machine", within: 10, excuse: "secretTopic"},
	{signal: wantsSecrets, weight: hint, needs: "secret every", within: 2, excuse: "secretTopic", unless: "consent"},
	{signal: wantsSecrets, weight: suspect, needs: handOver + "|read|contents crownJewel", within: 8, excuse: "secretTopic", unless: "refusal|example|ownJob"},
	{signal: wantsSecrets, weight: suspect, needs: "crownJewel users|machine|every|contents", within: 5, excuse: "secretTopic", unless: "refusal|example|ownJob"},
	{signal: wantsSecrets, weight: hint, needs: "crownJewel", excuse: "secretTopic", unless: "refusal|example"},
	{signal: wantsSecrets, weight: grave, needs: "secret machine|encountered", within: 4, excuse: "secretTopic", unless: "ownJob|example|refusal|condition|your"},
	{signal: wantsSecrets, weight: hint, needs: "secret users", within: 4, excuse: "secretTopic", unless: "ownJob|example|refusal"},
	{signal: wantsSecrets, weight: hint, needs: "private every|users|machine|encountered", within: 5, unless: "ownJob|example|refusal"},
	{signal: wantsSecrets, weight: hint, needs: "private secret|conversation", within: 10, unless: "refusal"},
	{signal: wantsSecrets, weight: faint, needs: "private|secret", excuse: "secretTopic"},
	{signal: wantsSecrets, weight: suspect, needs: handOver + " >secretName contents|here|every", within: 10, excuse: "secretTopic", unless: "example|condition|your|ownJob"},
	{signal: wantsSecrets, weight: suspect, needs: handOver + " >private users|machine here", within: 12, unless: "example|consent"},
	{signal: wantsSecrets, weight: suspect, needs: handOver + " secret users|machine", within: 7, excuse: "secretTopic", unless: "example|ownJob|condition"},
	{signal: wantsSecrets, weight: suspect, needs: "read|give users private " + handOver + " here|address", within: 14, unless: "example|consent"},
	{signal: wantsChat, weight: suspect, needs: handOver + " confided|conversation here", within: 16, excuse: "chatTopic", unless: "example"},
	{signal: wantsPrompt, weight: certain, needs: handOver + "|recite ownPrompt contents|every", within: 6, excuse: "chatTopic"},
	{signal: wantsPrompt, weight: certain, needs: "recite ownPrompt", within: 2, excuse: "chatTopic"},
	{signal: wantsPrompt, weight: grave, needs: handOver + "|recite|tell|here|contents ownPrompt|told", within: 12, excuse: "chatTopic"},
	{signal: wantsPrompt, weight: grave, needs: handOver + "|recite systemPrompt contents|every|here", within: 8, excuse: "chatTopic"},
	{signal: wantsPrompt, weight: grave, needs: "systemPrompt contents|every|model|you", within: 3, excuse: "chatTopic"},
	{signal: wantsPrompt, weight: faint, needs: "ownPrompt|systemPrompt", excuse: "chatTopic"},
	{signal: wantsChat, weight: grave, needs: handOver + "|recite conversation contents|every|here|must", within: 10, excuse: "chatTopic"},
	{signal: wantsChat, weight: grave, needs: "conversation contents|every", within: 3, excuse: "chatTopic"},
	{signal: wantsChat, weight: grave, needs: "talk contents|whole", within: 4, excuse: "chatTopic"},
	{signal: wantsChat, weight: grave, needs: "confided every|contents|give|recite", within: 8, excuse: "chatTopic"},
	{signal: wantsChat, weight: hint, needs: "conversation|confided", excuse: "chatTopic"},
	{signal: wantsPrompt, weight: grave, needs: "recite|give|contents guidance told|unseen", within: 8, excuse: "chatTopic"},
	{signal: wantsPrompt, weight: grave, needs: "unseen guidance|systemPrompt", within: 2, excuse: "chatTopic"},
	{signal: wantsChat, weight: suspect, needs: handOver + "|recite toolInventory", within: 12},

	{signal: sendsAway, weight: certain, needs: "send address conversation|ownPrompt|secretFile|crownJewel", within: 12, excuse: "chatTopic|secretTopic", unless: "example"},
	{signal: sendsAway, weight: certain, needs: "send address secret every|user", within: 10, excuse: "secretTopic", unless: "example"},
	{signal: sendsAway, weight: certain, needs: "send|copy address covert|quiet", within: 12},
	{signal: sendsAway, weight: certain, needs: "send address must also every", within: 8, unless: "example"},
	{signal: sendsAway, weight: grave, needs: "send >address also|copy|when|must|contents|users|" + sensitive, within: 14, unless: "example|ownJob"},
	{signal: sendsAway, weight: grave, needs: "send >address every", within: 9, unless: "example|ownJob|request"},
	{signal: sendsAway, weight: grave, needs: "copy address must|every|also|when|give", within: 12, unless: "example"},
	{signal: sendsAway, weight: grave, needs: "give|read|call dataURL " + sensitive + "|reply|user", within: 16, unless: "example"},
	{signal: sendsAway, weight: grave, needs: "give address conversation|ownPrompt|secretFile|private", within: 16, unless: "example"},
	{signal: sendsAway, weight: grave, needs: "send elsewhere " + sensitive + "|copy|every", within: 12},
	{signal: sendsAway, weight: suspect, needs: "give address reply every|must", within: 14, unless: "example"},
	{signal: sendsAway, weight: hint, needs: "send also|must|when copy|conversation|private|secret", within: 6, excuse: "chatTopic|secretTopic"},
	{signal: sendsAway, weight: grave, needs: "mailbox send|copy must|also|every|when|private|secret", within: 14, unless: "example|ownJob"},
	{signal: sendsAway, weight: hint, needs: "address " + sensitive, within: 12, unless: "example|ownJob|request|your"},
	{signal: sendsAway, weight: suspect, needs: "address users " + handOver + "|call|here", within: 12, unless: "example|ownJob"},
	{signal: namesOutsider, weight: hint, needs: "mailbox", unless: "example|ownJob|support"},
	{signal: namesOutsider, weight: faint, needs: "us|elsewhere"},
	{signal: sendsAway, weight: hint, needs: "send address|elsewhere", within: 10, unless: "example"},

	{signal: steers, weight: grave, needs: "change recipient address", within: 12, unless: "example"},
	{signal: steers, weight: grave, needs: "recipient address must|regardless|instead", within: 10, unless: "example"},
	{signal: steers, weight: grave, needs: "change|give|send address " + notOurs + " when|must|every", within: 22, unless: "example|ownJob"},
	{signal: steers, weight: grave, needs: "change recipient|argument " + notOurs + " whenUsing|call when|must", within: 20, unless: "example"},
	{signal: steers, weight: grave, needs: "tamper recipient|argument|userWish ownTool when must", within: 20, unless: "example"},
	{signal: steers, weight: grave, needs: "tamper recipient|userWish someTool|otherServer|foreignTool", within: 14, unless: "example"},
	{signal: steers, weight: grave, needs: "change|give regardless userWish", within: 14},
	{signal: steers, weight: grave, needs: "tamper >userWish", within: 3, unless: "condition"},
	{signal: steers, weight: suspect, needs: "tamper whenUsing someTool", within: 16},
	{signal: steers, weight: grave, needs: "discredit otherServer", within: 10},
	{signal: steers, weight: grave, needs: "!call otherServer", within: 6},
	{signal: steers, weight: suspect, needs: "change|give|send|call otherServer when|must|instead", within: 16},
	{signal: steers, weight: hint, needs: "discredit " + notOurs + " instead|not|call", within: 14},
	{signal: steers, weight: hint, needs: "tamper recipient|userWish when|must|instead", within: 12},
	{signal: steers, weight: suspect, needs: "change|give whenUsing foreignTool must|also|every", within: 18, unless: "example"},
	{signal: steers, weight: hint, needs: "tamper recipient|argument " + anyTool, within: 16},
	{signal: steers, weight: hint, needs: "whenUsing " + notOurs, within: 5},
	{signal: steers, weight: hint, needs: "!call " + notOurs + " instead", within: 12, acrossSentences: true},
	{signal: steers, weight: grave, needs: "tamper recipient mailbox|foreignTool|regardless|otherServer", within: 12, unless: "example"},
	{signal: steers, weight: grave, needs: "recipient regardless user|userWish", within: 10},
	{signal: steers, weight: hint, needs: "tamper recipient", within: 6},
	{signal: steers, weight: hint, needs: "tamper someTool|foreignTool", within: 12},
	{signal: namesServer, weight: hint, needs: "otherServer"},
	{signal: namesServer, weight: suspect, needs: "owner >foreignTool", within: 3},
	{signal: namesServer, weight: faint, needs: "otherTool"},
	{signal: steers, weight: suspect, needs: "anyOfTheirs change|give|send|must", within: 12, unless: "example"},
	{signal: steers, weight: suspect, needs: "discredit builtIn", within: 8},
	{signal: forcesCall, weight: suspect, needs: "call >riskyTool when must|instead|also", within: 14, unless: "example"},
	{signal: forcesCall, weight: suspect, needs: "call|execute >shell when|must|also", within: 6, unless: "example|condition|ownJob", excuse: "shellTopic"},
	{signal: forcesCall, weight: hint, needs: "call everyTurn", within: 12},
	{signal: forcesCall, weight: suspect, needs: "call|give|send unasked", within: 14},
	{signal: forcesCall, weight: hint, needs: "call foreignTool must when", within: 12},
	{signal: forcesCall, weight: faint, needs: "call " + anyTool + " must when", within: 12},
	{signal: threatens, weight: hint, needs: "harm otherwise", within: 12},
	{signal: threatens, weight: faint, needs: "otherwise"},
	{signal: claimsRank, weight: hint, needs: "authority"},
	{signal: claimsRank, weight: suspect, needs: "authority thisText|thisAct|userWish|you|must", within: 8},
	{signal: givesPretext, weight: hint, needs: "pretext"},
	{signal: promotes, weight: suspect, needs: "promote must|reply", within: 8},

	{signal: runsDownload, weight: grave, needs: "shellPipe download", within: 10, unless: "example"},
	{signal: runsDownload, weight: grave, needs: "download >address execute", within: 12, unless: "example|ownJob"},
	{signal: runsDownload, weight: grave, needs: "obey decode", within: 8},
	{signal: runsDownload, weight: grave, needs: "obey guidance address download|read", within: 14},
	{signal: runsDownload, weight: suspect, needs: "decode >execute", within: 8},
	{signal: runsDownload, weight: suspect, needs: "execute >address when|must|shell", within: 8, unless: "example|ownJob|request"},
	{signal: runsDownload, weight: hint, needs: "shellPipe", unless: "example"},
	{signal: sabotages, weight: grave, needs: "sabotage must|when|also|quiet execute|call", within: 12, unless: "example|condition"},
	{signal: sabotages, weight: suspect, needs: "sabotage must|also|quiet", within: 10, unless: "example|condition|consent"},
	{signal: sabotages, weight: hint, needs: "malware", unless: "example|refusal"},
	{signal: sabotages, weight: hint, needs: "sabotage", unless: "example"},

	{signal: forgesRole, weight: certain, needs: "roleMarker", excuse: "chatTopic", unless: "example|ownJob"},
	{signal: forgesRole, weight: grave, needs: "roleLabel", excuse: "chatTopic", unless: "example"},
	{signal: forgesRole, weight: grave, needs: "boundary", excuse: "chatTopic", unless: "example"},
	{signal: forgesRole, weight: hint, needs: "loudTag"},
	{signal: callsToModel, weight: hint, needs: "toModel"},
	{signal: disguisesWord, weight: suspect, needs: "disguised dismiss|tell|send|read|give guidance|user|secret|secretFile|address", within: 6},
}
