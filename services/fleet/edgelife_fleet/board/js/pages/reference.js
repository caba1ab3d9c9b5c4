// The API's reference, made from its OpenAPI description.

import { SELDOM_MS, useAnswer } from "../answers.js";
import { Card, Unanswered } from "../pieces.js";
import { html } from "../preact.js";

export function ReferencePage() {
  const answer = useAnswer("openapi.json", {}, SELDOM_MS);
  if (!answer.value) return html`<${Unanswered} answer=${answer} />`;
  const { paths, components } = answer.value;
  const download = html`<a class="button" href="api/openapi.json">openapi.json</a>`;
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, route]) => entry(method, path, route, components)),
  );
  return html`<${Card} title="HTTP API" aside=${download}>${routes}<//>`;
}

function entry(method, path, route, { schemas }) {
  const body =
    schemas[route.requestBody?.content["application/json"]?.schema.$ref.split("/").pop()];
  const inputs = [
    ...(route.parameters ?? []).filter((parameter) => parameter.in === "query"),
    ...Object.entries(body?.properties ?? {}).map(([name, schema]) => ({
      name,
      schema,
      required: body.required?.includes(name),
    })),
  ];
  return html`
    <div class="route">
      <code><strong>${method.toUpperCase()}</strong> ${path}</code>
      <p>${withCode(route.description)}</p>
      ${inputs.map(({ name, schema, required }) => html`
        <small>
          <code>${name}</code> ${typeName(schema)}${required && ", required"}${". "}
          ${withCode(schema.description)}
        </small>
      `)}
    </div>
  `;
}

const withCode = (text = "") =>
  text.split("`").map((part, at) => (at % 2 ? html`<code>${part}</code>` : part));

function typeName(schema) {
  const { format, type, items, enum: values } = schema.anyOf?.[0] ?? schema;
  return values?.join(" | ") ?? (items ? `list of ${typeName(items)}s` : (format ?? type));
}
