// The API's reference, made from its OpenAPI description.

import { read } from "../api.js";
import { html } from "../dom.js";
import { card } from "../pieces.js";

let description;

export const load = async () => (description ??= await read("openapi.json"));

export function render({ paths, components }) {
  const download = html("a.button", { href: "api/openapi.json" }, "openapi.json");
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, route]) => entry(method, path, route, components)),
  );
  return card("HTTP API", download, routes);
}

function entry(method, path, route, { schemas }) {
  const body = schemas[route.requestBody?.content["application/json"].schema.$ref.split("/").pop()];
  const inputs = [
    ...(route.parameters ?? []).filter((parameter) => parameter.in === "query"),
    ...Object.entries(body?.properties ?? {}).map(([name, schema]) => ({
      name,
      schema,
      required: body.required.includes(name),
    })),
  ];
  return html(
    "div.route",
    html("code", html("strong", method.toUpperCase()), ` ${path}`),
    html(
      "p",
      route.description.split("`").map((text, at) => (at % 2 ? html("code", text) : text)),
    ),
    inputs.map(({ name, schema, required }) =>
      html(
        "small",
        html("code", name),
        ` ${typeName(schema)}${required ? ", required" : ""}. ${schema.description ?? ""}`,
      ),
    ),
  );
}

function typeName(schema) {
  const { format, type, items, enum: values } = schema.anyOf?.[0] ?? schema;
  return values?.join(" | ") ?? (items ? `list of ${typeName(items)}s` : (format ?? type));
}
