#include "client/cpp/transport/footprint.h"

#include <utility>
#include <vector>

#include "absl/container/node_hash_map.h"
#include "primd/v1/service.pb.h"

namespace primd::internal {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using MessageKind = google::protobuf::Descriptor;

// What one part of a message adds by itself.
void Note(const v1::ArrayHandle& handle, Footprint& footprint) {
  footprint.handles.push_back(&handle);
}
void Note(const v1::SharedSlice& /*slice*/, Footprint& footprint) { footprint.shares = true; }
void Note(const v1::NewArray& made, Footprint& footprint) {
  footprint.makes_arrays = true;
  if (!made.for_name().empty()) footprint.for_name = made.for_name();
  if (!made.replica().empty()) footprint.replica = made.replica();
}
void Note(const v1::Placement& place, Footprint& footprint) {
  footprint.writes |= place.has_into() || place.has_into_shared() || place.response().has_room();
  footprint.shares |= place.response().has_room();
}
void Note(const v1::MemcpyRequest& copy, Footprint& footprint) {
  footprint.writes |= copy.destination().has_resident() || copy.destination().has_shared();
}
void Note(const v1::ReadArrayRequest& read, Footprint& footprint) {
  footprint.writes |= read.has_into_shared();
}
void Note(const v1::HistogramRequest& fill, Footprint& footprint) {
  footprint.writes |= fill.has_accumulator() &&
                      (fill.has_samples() || fill.has_merge() || fill.has_contents()) &&
                      !fill.has_fill_id();
}
void NoteWrite(const Message& /*request*/, Footprint& footprint) { footprint.writes = true; }

// How to search one kind of message. Every call is searched, so this is worked out once.
struct Search {
  void (*note)(const Message&, Footprint&) = nullptr;
  std::vector<std::pair<const FieldDescriptor*, const Search*>> fields{};  // That can hold a note.
};

class Searches {
 public:
  Searches() {
    NoteEach<v1::ArrayHandle, v1::SharedSlice, v1::NewArray, v1::Placement, v1::MemcpyRequest,
             v1::ReadArrayRequest, v1::HistogramRequest>();
    for (const MessageKind* kind :
         {v1::WriteArrayRequest::descriptor(), v1::NameArrayRequest::descriptor(),
          v1::DeleteArrayRequest::descriptor()})
      by_kind_[kind].note = NoteWrite;
    const auto& service = *v1::GetInfoRequest::descriptor()->file()->service(0);
    for (int i = 0; i < service.method_count(); ++i) {
      Add(*service.method(i)->input_type());
      Add(*service.method(i)->output_type());
    }
  }

  const Search& For(const Message& message) const { return by_kind_.at(message.GetDescriptor()); }

 private:
  template <typename... Kinds>
  void NoteEach() {
    ((by_kind_[Kinds::descriptor()].note =
          [](const Message& part, Footprint& footprint) {
            Note(static_cast<const Kinds&>(part), footprint);
          }),
     ...);
  }

  // A Filter contains its own kind, but only after a field that can hold a note.
  // NOLINTNEXTLINE(misc-no-recursion)
  const Search& Add(const MessageKind& kind) {
    Search& search = by_kind_[&kind];
    if (!search.fields.empty() || &kind == v1::InResponse::descriptor()) return search;
    for (int i = 0; i < kind.field_count(); ++i) {
      const FieldDescriptor* field = kind.field(i);
      if (field->message_type() == nullptr) continue;
      const Search& inner = Add(*field->message_type());
      if (inner.note != nullptr || !inner.fields.empty()) search.fields.emplace_back(field, &inner);
    }
    return search;
  }

  absl::node_hash_map<const MessageKind*, Search> by_kind_;
};

// NOLINTNEXTLINE(misc-no-recursion): as deep as the message.
void Follow(const Search& search, const Message& part, Footprint& footprint) {
  if (search.note != nullptr) search.note(part, footprint);
  if (search.fields.empty()) return;
  const google::protobuf::Reflection& reflection = *part.GetReflection();
  for (const auto& [field, inner] : search.fields) {
    if (field->is_repeated()) {
      for (int i = 0; i < reflection.FieldSize(part, field); ++i)
        Follow(*inner, reflection.GetRepeatedMessage(part, field, i), footprint);
    } else if (reflection.HasField(part, field)) {
      Follow(*inner, reflection.GetMessage(part, field), footprint);
    }
  }
}

}  // namespace

Footprint Footprint::Of(const Message& message) {
  static const Searches& searches = *new Searches();  // Threads may outlive static objects.
  Footprint footprint;
  Follow(searches.For(message), message, footprint);
  return footprint;
}

}  // namespace primd::internal
