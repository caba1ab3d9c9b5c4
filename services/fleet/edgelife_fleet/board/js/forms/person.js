// Who is at the board.

import { askAgain } from "../answers.js";
import { request, session } from "../api.js";
import { html, useState } from "../preact.js";
import { Field, ask, closeDialog, explain } from "./dialog.js";
import { nameField } from "./sending.js";

export function changePerson(plant) {
  function signOut() {
    session.token = session.name = "";
    closeDialog();
    askAgain();
  }
  ask({
    title: "Who is at the board?",
    subject: plant.caller
      ? `Signed in as ${plant.caller}, ${plant.role}.`
      : "Commands carry this name.",
    fields: [
      nameField(plant),
      plant.caller && html`<button type="button" onClick=${signOut}>Sign out</button>`,
    ],
    action: "Save",
    submit(form) {
      session.name = form.get("by").trim();
      askAgain();
    },
  });
}

export function SignIn() {
  const [problem, setProblem] = useState();
  async function onSubmit(event) {
    event.preventDefault();
    const token = new FormData(event.target).get("token").trim();
    setProblem();
    try {
      await request("plant", { token });
      session.token = token;
      askAgain();
    } catch (error) {
      setProblem(explain(error));
    }
  }
  return html`
    <form class="card sign-in" onSubmit=${onSubmit}>
      <h1>Sign in</h1>
      <${Field} label="Access token" name="token" type="password" pattern="[ -~]+" required />
      <p class="problem" role="alert">${problem}</p>
      <button class="primary">Sign in</button>
    </form>
  `;
}
