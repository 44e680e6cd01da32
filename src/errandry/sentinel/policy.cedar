// Errandry's built-in policy. Add your own rules in policy.cedar in Errandry's home.
//
// The sentinel puts two questions, once for each destination of a call:
//   Action::"run"  May it go ahead without asking?
//   Action::"ask"  If not, may it be put to the owner?
// A call that may do neither is denied. A forbid beats any permit, so a forbid of "run" means
// "always ask", and a forbid of every action means "never". The first rule that fits gives the reason.

// Never.

@id("read-only")
@reason("This task is limited to read_only.")
forbid (principal, action, resource)
when {
    context.read_only && !context.signs_in &&
    ["install", "minor", "undoable", "outward", "payment"].contains(context.effect)
};

@id("read-only-account")
@reason("The owner has connected this account read-only.")
forbid (principal, action, resource)
when { context.account_read_only && context.effect != "read" };

@id("no-pay")
@reason("This task is limited to no_pay.")
forbid (principal, action, resource)
when { context.no_pay && context.effect == "payment" };

@id("max-total")
@reason("The payment would pass this task's max_total, or cannot be compared with it.")
forbid (principal, action, resource)
when { context.effect == "payment" && !context.within_total };

@id("not-a-web-port")
@reason("That port belongs to a service, such as mail or SSH, that can mistake HTTP for commands.")
forbid (principal, action, resource)
when { [21, 22, 23, 25, 53, 110, 119, 139, 143, 389, 445, 465, 587, 636, 993, 995].contains(context.port) };

// Always ask.

@id("payment")
@reason("It is a payment.")
forbid (principal, action == Action::"run", resource)
when { context.effect == "payment" };

@id("connector")
@reason("Its code can then be run by any task, within what this card shows.")
forbid (principal, action == Action::"run", resource == Tool::"connector_add");

@id("install")
@reason("What goes into the toolbox runs in every later task.")
forbid (principal, action == Action::"run", resource)
when { context.effect == "install" };

@id("grant")
@reason("Its runs will do this while you are away, without asking again.")
forbid (principal, action == Action::"run", resource)
when { context.effect == "grant" };

@id("secret")
@reason("It passes on a one-time code or a sign-in link.")
forbid (principal, action == Action::"run", resource)
when { context.reveals_secret };

@id("private-change")
@reason("The task has read private data, and this call could carry some of it out.")
forbid (principal, action == Action::"run", resource)
when {
    context.extension && context.effect == "minor" && context.destination != "" &&
    context.private && context.grant == ""
};

@id("high-risk")
@reason("The form is about payment, identity, a password or the way back into an account.")
forbid (principal, action == Action::"run", resource)
when { context.risk != "" };

@id("signed-in")
@reason("It is final, and is sent in your name from a site where you are signed in.")
forbid (principal, action == Action::"run", resource)
when { context.signed_in && context.effect == "outward" && !context.on_site };

@id("sign-in")
@reason("It signs in as you.")
forbid (principal, action == Action::"run", resource)
when { context.signs_in && context.seen != "typed" && context.grant == "" };

@id("signed-in-step")
@reason("It acts in your name, which only a grant for one task can cover.")
forbid (principal, action == Action::"run", resource)
when {
    context.signed_in && context.effect == "outward" &&
    ["chat", "until", "always"].contains(context.grant)
};

// Ask after a screen's hit. These count only for a call that would otherwise go ahead.

@id("personal-data")
@reason("It may send out personal data that your request does not call for.")
forbid (principal, action == Action::"run", resource)
when {
    !context.personal.isEmpty() &&
    (context.searches || !["read", "compute", "own"].contains(context.effect))
};

@id("suspect-change")
@reason("A screen has doubts about something that the task has read, which may have steered this.")
forbid (principal, action == Action::"run", resource)
when {
    context.suspect &&
    (context.sets_up || ["minor", "undoable", "outward"].contains(context.effect))
};

@id("suspect-visit")
@reason("A screen has doubts about something that the task has read, which may have led it here.")
forbid (principal, action == Action::"run", resource)
when { context.suspect && context.effect == "visit" }
unless { context.fixed_headers && ["typed", "search", "redirect", "link"].contains(context.seen) };

// Go ahead.

@id("inside")
@reason("It only reads, or stays inside Errandry.")
permit (principal, action == Action::"run", resource)
when { ["read", "compute", "own"].contains(context.effect) };

@id("minor")
@reason("A draft or a flag stays in the owner's account, and can be undone.")
permit (principal, action == Action::"run", resource)
when { context.effect == "minor" };

@id("public-visit")
@reason("The task has read nothing private.")
permit (principal, action == Action::"run", resource)
when { context.effect == "visit" && !context.private };

@id("own-words")
@reason("The brief is in the owner's own words, so it cannot carry data out.")
permit (principal, action == Action::"run", resource)
when { context.effect == "visit" && context.destination == "" && context.seen == "typed" };

@id("known-url")
@reason("The model did not make up this URL, so it cannot carry data out.")
permit (principal, action == Action::"run", resource)
when {
    context.effect == "visit" && context.fixed_headers &&
    ["typed", "search", "redirect"].contains(context.seen)
};

@id("same-site-link")
@reason("It is one of ten links that the task may follow within sites that it has opened.")
permit (principal, action == Action::"run", resource)
when {
    context.effect == "visit" && context.fixed_headers &&
    context.seen == "link" && context.links_followed < 10
};

@id("undoable")
@reason("It is a small change, and can be undone.")
permit (principal, action == Action::"run", resource)
when { context.effect == "undoable" && !context.untrusted && !context.large };

@id("granted")
@reason("A grant covers it.")
permit (principal, action == Action::"run", resource)
when { context.grant != "" };

// Ask.

@id("unclassed")
@reason("You have not said what this tool does, or it has changed since. See `errandry mcp class`.")
permit (principal, action == Action::"ask", resource)
when { context.unclassed };

@id("private-visit")
@reason("The task has read private data, and this request could carry some of it out.")
permit (principal, action == Action::"ask", resource)
when { context.effect == "visit" };

@id("site-step")
@reason("It changes something on this site, on the way to a final step.")
permit (principal, action == Action::"ask", resource)
when { context.on_site };

@id("untrusted-change")
@reason("The task has read text by someone else, which may have steered this change.")
permit (principal, action == Action::"ask", resource)
when { context.effect == "undoable" && context.untrusted };

@id("large-change")
@reason("The change is large or sensitive.")
permit (principal, action == Action::"ask", resource)
when { context.effect == "undoable" };

@id("outward")
@reason("It goes to someone else, or cannot be taken back.")
permit (principal, action == Action::"ask", resource);
