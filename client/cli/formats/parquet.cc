#include "client/cli/formats/parquet.h"

#include <dlfcn.h>

#include <array>
#include <cerrno>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "base/check.h"
#include "base/status_macros.h"

namespace primd::cli {
namespace {

// All of DuckDB's objects but a result are opaque pointers.
using Handle = void*;
struct Result {
  std::array<void*, 6> members;
};

void* DuckDb() {
  static void* const library = [] {
    void* const found = dlopen("libduckdb.so", RTLD_NOW | RTLD_LOCAL);
    // The newest of the functions that are called here.
    return found != nullptr && dlsym(found, "duckdb_data_chunk_to_arrow") != nullptr ? found
                                                                                     : nullptr;
  }();
  return library;
}

// A function of DuckDB's stable C API, whose header conda-forge does not ship.
template <typename Returned = void, typename... Arguments>
Returned Call(const char* name, Arguments... arguments) {
  void* const function = dlsym(DuckDb(), absl::StrCat("duckdb_", name).c_str());
  PRIMD_CHECK(function != nullptr);
  return reinterpret_cast<Returned (*)(Arguments...)>(function)(arguments...);
}

class Query {
 public:
  explicit Query(std::shared_ptr<const InputFile> file) : file_(std::move(file)) {
    Call<int>("open", static_cast<const char*>(nullptr), &database_);
    Call<int>("connect", database_, &connection_);
    // It fetches no extensions, and writes no files.
    Call<int>("query", connection_,
              "SET autoinstall_known_extensions = false; SET autoload_known_extensions = false; "
              "SET temp_directory = ''; SET enable_external_file_cache = false",
              static_cast<Result*>(nullptr));
  }
  Query(const Query&) = delete;
  Query& operator=(const Query&) = delete;
  ~Query() {
    End();
    Call("disconnect", &connection_);
    Call("close", &database_);
  }

  // By its descriptor, since DuckDB would take a path for a pattern or a URL.
  absl::Status Select(const std::string& columns, const char* from = "read_parquet",
                      const std::string& rest = "") {
    End();
    const std::string sql =
        absl::StrCat("SELECT ", columns, " FROM ", from, "('", file_->OwnPath(), "') ", rest);
    if (Call<int>("prepare", connection_, sql.c_str(), &statement_) != 0)
      return Failure(Call<const char*>("prepare_error", statement_));
    if (Call<int>("execute_prepared_streaming", statement_, &result_) != 0)
      return Failure(Call<const char*>("result_error", &result_));
    options_ = Call<Handle>("result_get_arrow_options", &result_);
    return absl::OkStatus();
  }

  // Fails with the `cause` if a row of the file's schema meets the `condition`.
  absl::Status Refuse(const std::string& condition, const char* cause) {
    PRIMD_RETURN_IF_ERROR(Select("1", "parquet_schema", condition));
    auto* chunk = Call<Handle>("fetch_chunk", result_);
    if (chunk == nullptr) return absl::OkStatus();
    Call("destroy_data_chunk", &chunk);
    return absl::InvalidArgumentError(absl::StrCat(cause, "; load it with Python's put_table"));
  }

  std::vector<std::string> Names() {
    std::vector<std::string> names(Call<uint64_t>("column_count", &result_));
    for (uint64_t i = 0; i < names.size(); ++i)
      names[i] = Call<const char*>("column_name", &result_, i);
    return names;
  }

  int GetSchema(ArrowSchema* out) {
    std::vector<Handle> types;
    std::vector<const char*> names;
    for (uint64_t i = 0; i < Call<uint64_t>("column_count", &result_); ++i) {
      types.push_back(Call<Handle>("column_logical_type", &result_, i));
      names.push_back(Call<const char*>("column_name", &result_, i));
    }
    const int code = Check(
        Call<Handle>("to_arrow_schema", options_, types.data(), names.data(), types.size(), out));
    for (Handle& type : types) Call("destroy_logical_type", &type);
    return code;
  }

  int GetNext(ArrowArray* out) {
    auto* chunk = Call<Handle>("fetch_chunk", result_);
    out->release = nullptr;
    if (chunk == nullptr) return Keep(Call<const char*>("result_error", &result_));
    const int code = Check(Call<Handle>("data_chunk_to_arrow", options_, chunk, out));
    Call("destroy_data_chunk", &chunk);
    return code;
  }

  const char* error() const { return error_.c_str(); }

 private:
  absl::Status Failure(const char* message) {
    Keep(message);
    return absl::InvalidArgumentError("it cannot be read as Parquet: " + error_);
  }
  int Keep(const char* message) {
    if (message == nullptr) return 0;
    error_ = absl::StrReplaceAll(message, {{file_->OwnPath(), "it"}});
    error_.resize(std::min(error_.size(), error_.find('\n')));
    return EIO;
  }
  int Check(Handle error) {
    const int code = error == nullptr ? 0 : Keep(Call<const char*>("error_data_message", error));
    Call("destroy_error_data", &error);
    return code;
  }
  void End() {
    Call("destroy_arrow_options", &options_);
    Call("destroy_result", &result_);
    Call("destroy_prepare", &statement_);
  }

  const std::shared_ptr<const InputFile> file_;
  Handle database_ = nullptr;
  Handle connection_ = nullptr;
  Handle statement_ = nullptr;
  Handle options_ = nullptr;
  Result result_{};
  std::string error_;
};

Query& QueryOf(ArrowArrayStream* stream) { return *static_cast<Query*>(stream->private_data); }

}  // namespace

absl::StatusOr<Contents> ReadParquet(std::shared_ptr<const InputFile> file,
                                     const ReadOptions& options) {
  if (DuckDb() == nullptr)
    return absl::UnimplementedError(
        "Parquet needs libduckdb.so 1.4 or later, which this primctl does not find");
  auto query = std::make_unique<Query>(std::move(file));
  PRIMD_RETURN_IF_ERROR(
      query->Refuse("WHERE type IS NOT NULL GROUP BY lower(name) HAVING count(DISTINCT name) > 1",
                    "the names of two columns differ only in letter case"));
  PRIMD_RETURN_IF_ERROR(query->Select("*"));
  const std::vector<std::string> names = query->Names();
  PRIMD_ASSIGN_OR_RETURN(const std::vector<size_t> chosen, ChooseColumns(options, names));
  const auto add_name = [&](std::string* out, size_t index) {
    absl::StrAppend(out, "'", absl::StrReplaceAll(names[index], {{"'", "''"}}), "'");
  };
  PRIMD_RETURN_IF_ERROR(query->Refuse(
      "WHERE logical_type LIKE 'Timestamp%UTC=1%NanoSeconds%' AND name IN (" +
          absl::StrJoin(chosen, ", ", add_name) + ")",
      "it has times with a zone in nanoseconds, which primctl would cut to microseconds"));
  PRIMD_RETURN_IF_ERROR(query->Select(absl::StrJoin(
      chosen, ", ", [](std::string* out, size_t index) { absl::StrAppend(out, "#", index + 1); })));
  using Stream = ArrowArrayStream;
  Stream stream{
      .get_schema = [](Stream* own, ArrowSchema* out) { return QueryOf(own).GetSchema(out); },
      .get_next = [](Stream* own, ArrowArray* out) { return QueryOf(own).GetNext(out); },
      .get_last_error = [](Stream* own) { return QueryOf(own).error(); },
      .release =
          [](Stream* own) {
            delete &QueryOf(own);
            own->release = nullptr;
          },
      .private_data = query.release()};
  return Contents{Owned(stream)};
}

}  // namespace primd::cli
