// The fields of the form that signs in, or that takes a one-time code. `at` may be one of them.
(sight, at, purpose) => {
  const anywhere = at === document.documentElement;
  const attribute = (one, name) => Element.prototype.getAttribute.call(one, name);
  const usable = (one) => sight.seen(one) && !one.matches(":disabled") && !one.readOnly;
  const hints = (one) => (attribute(one, "autocomplete") ?? "").toLowerCase();
  const words = (one) => `${hints(one)} ${one.name} ${one.id} ${sight.name(one)}`;
  const inputs = sight.all("input").filter(usable);
  const written = inputs.filter((one) => /^(text|email|tel|number|password)$/.test(one.type));
  const holds = (box, one) => Boolean(one) && (one === box || holds(box, sight.parent(one)));
  const BUTTONS = "button, input[type=submit], input[type=image], input[type=button], [role=button]";
  const ONWARD = /sign.?in|log.?[io]n|next|continu|submit|verif|confirm|anmeld|weiter|connex|entrar/i;
  const buttons = sight.all(BUTTONS).filter((one) => sight.seen(one));
  const onward = buttons.filter((one) => ONWARD.test(sight.name(one)));

  const formOf = (field) => {
    let box = field.form ?? field;
    const whole = () => onward.some((one) => holds(box, one));
    while (!field.form && sight.parent(box) && !whole()) box = sight.parent(box);
    const has = (one) => (field.form ? one.form === box : holds(box, one) && !one.form);
    const sends = buttons.find((one) => field.form && has(one) && /submit|image/.test(one.type));
    const button = sends ?? onward.find((one) => holds(box, one));
    const action =
      (button && attribute(button, "formaction")) ?? (field.form && attribute(box, "action"));
    const target = action && !/^\s*javascript:/i.test(action) ? URL.parse(action, document.baseURI) : null;
    return { box, fields: written.filter(has), button, target: target?.href ?? "" };
  };
  const chosen = (form) =>
    anywhere || form.fields.includes(at) || (at.form ? at.form === form.box : holds(form.box, at));
  const found = (form, user, secrets) => ({
    user: user ? sight.handle(user) : null,
    secrets: secrets.map((one) => sight.handle(one)),
    button: form.button ? sight.handle(form.button) : null,
    target: form.target,
  });

  if (purpose === "code") {
    const CODE = /code|otp|\bpin\b|token|verif|2fa|mfa|digit|\btan\b/i;
    const OTHER = /post.?(al)?.?code|zip|promo|coupon|voucher|discount|country|search|cc-/i;
    const boxed = (one) => one.maxLength === 1;
    const fits = (one) => (boxed(one) || CODE.test(words(one))) && !OTHER.test(words(one));
    const short = (one) => one === at && (one.inputMode === "numeric" || one.maxLength > 0);
    const field = written.find(
      (one) => (fits(one) || (short(one) && one.maxLength <= 12)) && chosen(formOf(one)),
    );
    if (!field) return null;
    const form = formOf(field);
    return found(form, null, boxed(field) ? form.fields.filter(boxed) : [field]);
  }

  const isPassword = (one) => one.type === "password";
  const isUser = (one) => !isPassword(one) && /username/.test(hints(one));
  for (const field of written.filter(isPassword)) {
    const form = formOf(field);
    const other = /new-password|one-time-code|cc-/.test(hints(field));
    if (other || form.fields.filter(isPassword).length > 1 || !chosen(form)) continue;
    const before = form.fields.slice(0, form.fields.indexOf(field));
    return found(form, form.fields.find(isUser) ?? before.at(-1), [field]);
  }
  // The first of two pages asks only who is there. So does a newsletter.
  const SIGNING = /sign.?in|log.?[io]n|anmeld|connex|iniciar|accedi|inloggen/i;
  for (const field of written) {
    const form = formOf(field);
    const alone = form.fields.length === 1 && !isPassword(field) && chosen(form);
    const named = field.type === "email" || /user|mail|login|account|phone/i.test(words(field));
    const said = `${document.title} ${location.pathname} ${field.form ? sight.text(form.box) : ""}`;
    const meant = field === at || SIGNING.test(said);
    const writes = sight.all("textarea", form.box).some(usable);
    if (alone && !writes && (isUser(field) || (named && meant))) return found(form, field, []);
  }
  return null;
}
