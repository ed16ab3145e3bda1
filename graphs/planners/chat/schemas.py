"""Derives the JSON schemas of replies, and the prompt's list of steps, from the reply models."""

import json
from collections.abc import Collection, Iterable
from typing import Any, TypeAlias

from pydantic import BaseModel

from rocket_agent.graphs.planners.chat.replies import REPLY_STEP_TYPES

Schema: TypeAlias = dict[str, Any]

_RETAINED_KEYWORDS = ("type", "enum", "minimum", "maximum", "minItems", "maxItems")


def build_schema(model: type[BaseModel], omitted_names: Collection[str] = ()) -> Schema:
    """Return the schema of `model` in the subset of OpenAI's strict mode, with every reference inlined.

    `omitted_names` are the fields and the kinds of step to leave out, at any depth.
    """
    root = model.model_json_schema(by_alias=False)

    def resolve_reference(node: Schema) -> Schema:
        return root["$defs"][node["$ref"].rpartition("/")[2]] | node if "$ref" in node else node

    def convert_node(node: Schema) -> Schema:
        node = resolve_reference(node)
        if options := node.get("anyOf") or node.get("oneOf"):
            options = [
                each for each in map(resolve_reference, options) if _get_kind(each) not in omitted_names
            ]
            return {"anyOf": list(map(convert_node, options))}
        converted = {keyword: node[keyword] for keyword in _RETAINED_KEYWORDS if keyword in node}
        if "const" in node:
            converted["enum"] = [node["const"]]
        if items := node.get("items") or node.get("prefixItems", [None])[0]:  # a tuple has one item type
            converted["items"] = convert_node(items)
        if "properties" in node:
            fields = {
                name: convert_node(field)
                for name, field in node["properties"].items()
                if name not in omitted_names
            }
            converted |= {"properties": fields, "required": list(fields), "additionalProperties": False}
        return converted

    return convert_node(root)


def _get_kind(node: Schema) -> str | None:
    return node.get("properties", {}).get("kind", {}).get("const")


def format_schema(schema: Schema) -> str:
    """Return a result of `build_schema` as a TypeScript-like type, which takes far fewer tokens than JSON."""
    if "anyOf" in schema:
        return "|".join(map(format_schema, schema["anyOf"]))
    if "enum" in schema:
        return "|".join(map(json.dumps, schema["enum"]))
    if "properties" in schema:
        fields = (f'"{name}":{format_schema(field)}' for name, field in schema["properties"].items())
        return f"{{{','.join(fields)}}}"
    if "items" in schema:
        item, length = format_schema(schema["items"]), schema.get("minItems")
        return (
            f"[{','.join([item] * length if length and length == schema.get('maxItems') else [item, '...'])}]"
        )
    return schema["type"]


def describe_step_kinds(kinds: Iterable[str], omitted_names: Collection[str]) -> str:
    """Return the type, the docstring and the field descriptions of each step in `kinds`, as a list."""
    entries, described_fields = [], set()
    for kind in kinds:
        model = REPLY_STEP_TYPES[kind]
        schema = build_schema(model, omitted_names)
        sentences = [" ".join((model.__doc__ or "").split("\n\n")[0].split())]
        nested_models = model.model_json_schema().get("$defs", {}).values()
        sentences += [
            each["description"] for each in nested_models if {"description", "properties"} <= each.keys()
        ]
        for name in schema["properties"]:
            description = model.model_fields[name].description
            if description and description not in described_fields:
                described_fields.add(description)
                sentences.append(f"`{name}`: {description}")
        entries.append(f"- {format_schema(schema)}\n  {' '.join(sentences)}")
    return "\n".join(entries)


def project_value(value: Any, schema: Schema) -> Any:
    """Return the JSON `value` of a reply model with only the fields of `schema`, in its order."""
    if isinstance(value, list):
        return [project_value(item, schema.get("items", {})) for item in value]
    if isinstance(value, dict):
        for option in schema.get("anyOf", [schema]):
            fields = option.get("properties", {})
            if fields and ("kind" not in fields or value["kind"] in fields["kind"]["enum"]):
                return {name: project_value(value[name], field) for name, field in fields.items()}
    return value
