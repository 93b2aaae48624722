package dev.evalpipe.clients.model.http;

import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.JsonSerializable;
import com.fasterxml.jackson.databind.SerializerProvider;
import com.fasterxml.jackson.databind.jsontype.TypeSerializer;
import com.fasterxml.jackson.databind.node.ArrayNode;
import dev.evalpipe.api.BlobStore;
import dev.evalpipe.clients.model.Model;
import dev.evalpipe.schemas.Json;
import dev.evalpipe.schemas.chat.Message;
import java.io.IOException;
import java.util.Map;
import java.util.Objects;

/**
 * The {@code messages} of a chat-completions request. An agent sends its whole conversation at
 * every turn, so they are written straight to the request's bytes, and never held as a tree.
 */
final class OpenAiMessages extends JsonSerializable.Base {
  /** How much of earlier replies' reasoning the server takes. */
  enum ReasoningReplay {
    AS_RECEIVED,
    /** Every assistant message needs the field, even one that had no reasoning. */
    ALWAYS,
    NEVER
  }

  private final String model;
  private final Model.Request request;
  private final ReasoningReplay replay;
  private final BlobStore blobs;

  OpenAiMessages(String model, Model.Request request, ReasoningReplay replay, BlobStore blobs) {
    this.model = model;
    this.request = request;
    this.replay = replay;
    this.blobs = blobs;
  }

  /** The messages of a request's body as a tree, for a caller that must look into them. */
  static JsonNode treeIn(JsonNode body) {
    JsonNode messages = body.path("messages");
    return messages.isPojo() ? Json.MAPPER.valueToTree(messages) : messages;
  }

  @Override
  public void serialize(JsonGenerator json, SerializerProvider provider) throws IOException {
    json.writeStartArray();
    for (Message message : request.messages()) {
      json.writeStartObject();
      json.writeStringField("role", role(message));
      JsonNode state = ProviderState.of(message);
      if (model.equals(state.path(OpenAiReasoning.THINKING_PART_OF).textValue())) {
        provider.defaultSerializeField("content", withThinkingPart(message), json);
      } else {
        writeContent(json, provider, message);
      }
      if (message.toolCallId() != null) {
        json.writeStringField("tool_call_id", message.toolCallId());
      }
      if (message.role() == Message.Role.ASSISTANT) {
        writeReasoning(json, provider, message, state);
        writeCalls(json, provider, message, state);
      }
      json.writeEndObject();
    }
    json.writeEndArray();
  }

  @Override
  public void serializeWithType(
      JsonGenerator json, SerializerProvider provider, TypeSerializer types) throws IOException {
    serialize(json, provider);
  }

  private static String role(Message message) {
    return switch (message.role()) {
      case SYSTEM -> "system";
      case USER -> "user";
      case ASSISTANT -> "assistant";
      case TOOL -> "tool";
    };
  }

  private void writeContent(JsonGenerator json, SerializerProvider provider, Message message)
      throws IOException {
    if (message.images().isEmpty()) {
      json.writeFieldName("content");
      Json.writeText(json, message.text());
      return;
    }
    ArrayNode parts = Json.MAPPER.createArrayNode();
    parts.addObject().put("type", "text").put("text", message.text());
    for (Message.Image image : message.images()) {
      parts
          .addObject()
          .put("type", "image_url")
          .putObject("image_url")
          .set("url", ImageData.url(image, blobs));
    }
    provider.defaultSerializeField("content", parts, json);
  }

  /** Mistral's form, which another model in a fork would refuse. */
  private static ArrayNode withThinkingPart(Message message) {
    ArrayNode parts = Json.MAPPER.createArrayNode();
    parts
        .addObject()
        .put("type", "thinking")
        .putArray("thinking")
        .addObject()
        .put("type", "text")
        .put("text", Objects.requireNonNullElse(message.reasoning(), ""));
    if (!message.text().isEmpty()) {
      parts.addObject().put("type", "text").put("text", message.text());
    }
    return parts;
  }

  /** Servers use the text of earlier reasoning only in a conversation with tools. */
  private void writeReasoning(
      JsonGenerator json, SerializerProvider provider, Message message, JsonNode state)
      throws IOException {
    if (replay == ReasoningReplay.NEVER) {
      return;
    }
    String reasoning = Objects.requireNonNullElse(message.reasoning(), "");
    if (replay == ReasoningReplay.ALWAYS) {
      json.writeStringField(OpenAiReasoning.DEEPSEEK_FIELD, reasoning);
    } else if (state.has(OpenAiReasoning.TEXT_FIELD)
        && !(request.tools().isEmpty() && message.toolCalls().isEmpty())) {
      json.writeStringField(state.path(OpenAiReasoning.TEXT_FIELD).asText(), reasoning);
    }
    for (Map.Entry<String, JsonNode> field :
        state.path(OpenAiReasoning.OPAQUE_FIELDS).properties()) {
      provider.defaultSerializeField(field.getKey(), field.getValue(), json);
    }
  }

  private static void writeCalls(
      JsonGenerator json, SerializerProvider provider, Message message, JsonNode state)
      throws IOException {
    if (message.toolCalls().isEmpty()) {
      return;
    }
    json.writeArrayFieldStart("tool_calls");
    for (Message.ToolCall call : message.toolCalls()) {
      json.writeStartObject();
      json.writeStringField("id", call.id());
      json.writeStringField("type", "function");
      json.writeObjectFieldStart("function");
      json.writeStringField("name", call.name());
      json.writeStringField("arguments", ToolArguments.forHistory(call.arguments()));
      json.writeEndObject();
      JsonNode extra = state.path(OpenAiReasoning.EXTRA_CONTENT).get(call.id());
      if (extra != null) {
        provider.defaultSerializeField(OpenAiReasoning.EXTRA_CONTENT, extra, json);
      }
      json.writeEndObject();
    }
    json.writeEndArray();
  }
}
