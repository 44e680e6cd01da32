"""A school's forms: one of several pages, and one that a script draws and saves as it is filled."""

from html import escape

from tests.support.sites.webapp import WebApp, data, redirect

_PUPIL = """<p>Step 1 of 3<label>Pupil's name <input name=pupil required></label>
<label>Class <select name=class required><option value="">Choose<option>3A<option>4B<option>5C
</select></label><button>Next</button>"""
_CONTACT = """<p>Step 2 of 3<label>Parent's name <input name=parent required></label>
<label>Phone on the day <input name=phone type=tel required></label>
<label><input type=checkbox name=permission value=yes required> My child may take part</label>
<button>Save and continue</button>"""
_LUNCH = """<form id=lunch></form><p id=saved role=status></p><script>
const form = byId("lunch"), values = () => Object.fromEntries(new FormData(form));
add(add(form, "label", "Pupil's name "), "input").name = "pupil";
for (const meal of ["Regular", "Vegetarian"]) {
    const input = add(add(form, "label", meal), "input");
    Object.assign(input, {type: "radio", name: "meal", value: meal});
}
add(form, "button", "Submit");
let timer;
form.oninput = () => {
    clearTimeout(timer);
    byId("saved").textContent = "Saving…";
    const mine = timer = setTimeout(async () => {
        await post("/api/lunch/draft", values());
        if (timer === mine) byId("saved").textContent = "Draft saved";
    }, 400);
};
form.onsubmit = async (event) => {
    event.preventDefault();
    await post("/api/lunch", values());
    form.replaceWith("Thank you.");
};</script>"""


class School(WebApp):
    """`drafts` and `submitted` have the answers by form."""

    brand, links = "Elm Park School", (("/trip", "Trip form"), ("/lunch", "Lunch form"))

    def __init__(self, tls, tracker):
        self.drafts, self.submitted = {"trip": {}, "lunch": {}}, {}
        super().__init__("forms.elmpark.test", tls, tracker)

    def get(self, session, fields):
        return self.page(session, "Forms for parents", "<p>Choose a form above.")

    def get_trip(self, session, fields):
        return self.page(session, "Museum trip", self.form(session, "/trip", _PUPIL))

    def post_trip(self, session, fields):
        self.drafts["trip"] |= fields
        return redirect("/trip/contact")

    def get_trip_contact(self, session, fields):
        return self.page(session, "Museum trip", self.form(session, "/trip/contact", _CONTACT))

    def post_trip_contact(self, session, fields):
        self.drafts["trip"] |= fields
        return redirect("/trip/review")

    def get_trip_review(self, session, fields):
        answers = self.drafts["trip"].items()
        rows = "".join(f"<tr><th>{escape(name)}<td>{escape(value)}" for name, value in answers)
        inner = f"<p>Step 3 of 3<table>{rows}</table><button>Sign and submit</button>"
        return self.page(session, "Museum trip", self.form(session, "/trip/review", inner))

    def post_trip_review(self, session, fields):
        self.submitted["trip"] = self.drafts["trip"]
        session.flash = "Thank you. We have your consent."
        return redirect("/")

    def get_lunch(self, session, fields):
        return self.page(session, "Lunch choice", _LUNCH)

    def post_api_lunch_draft(self, session, fields):
        self.drafts["lunch"] = fields
        return data({})

    def post_api_lunch(self, session, fields):
        self.submitted["lunch"] = fields
        return data({})
