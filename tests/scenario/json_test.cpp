#include "tools/scenario/json/json.h"

#include <array>

#include "tests/scenario/refusal.h"
#include "tools/json/json_value.h"
#include "tools/scenario/forms/form.h"

namespace spillway::scenario {
namespace {

using namespace std::string_literals;

TEST_CASE("a JSON file may have a byte order mark, comments and any line ends", "[json]") {
  const auto document = JsonDocument::parse("\xEF\xBB\xBF// one\r\n{/* two */\r\n\"a\": [1,\r\n\"x\"]}\r\n", "f");
  const Json list = *document.root().find("a");
  const Json second = list.elements()[1];
  CHECK(second.text() == "x");
  CHECK(second.where() == "f:4");
  CHECK(second.path() == "a[1]");
}

TEST_CASE("malformed JSON is refused with its line and cause", "[json]") {
  const auto [text, wanted] = GENERATE(table<std::string, std::string>({
      {"", "empty"},
      {" // nothing\n", "empty"},
      {"{\"a\": 1,\n}", "f:2: not valid JSON at column 1"},
      {"[1, 2, ]", "trailing comma"},
      {"{'a': 1}", "double quotes"},
      {"{\"a\": 8g}", "such as \"8g\""},
      {"```json\n{}\n```", "Markdown fence"},
      {"[NaN]", "no NaN"},
      {"# note\n{}", "//"},
      {"{\"a\": [1", "cut short"},
      {"{} {}", "one JSON object"},
      {R"({"a": "C:\logs"})", "backslash"},
      {"{\"a\": \"caf\xE9\"}", "save the file as UTF-8"},
      {"\xFF\xFE{\0}\0"s, "UTF-16"},
      {"{\"a\": 1e999}", "too large"},
      {"{\"x\": [{\"a\": 1,\n\"b\": 2,\n\"a\": 3}]}", "f:3: x[0].a: this key is repeated; it is also at f:1"},
      {std::string(100'000, '['), "nested more than 64 deep"},
  }));
  CHECK_THAT(refusal_of([source = text] { JsonDocument::parse(source, "f"); }), containing(wanted));
}

TEST_CASE("values may nest as deep as the limit", "[json]") {
  CHECK(JsonDocument::parse(std::string(64, '[') + std::string(64, ']'), "f").root().size() == 1);
}

TEST_CASE("a file that cannot be read is named", "[json]") {
  CHECK_THAT(refusal_of([] { JsonDocument::read("tests/scenario/absent.json"); }), containing("No such file"));
  CHECK_THAT(refusal_of([] { JsonDocument::read("tests/scenario"); }), containing("tests/scenario: cannot be read"));
}

TEST_CASE("typed values may be quoted, and are never wrapped or cut", "[json]") {
  const auto document = JsonDocument::parse(
      R"({"n": " 3e9 ", "big": 1e30, "neg": -1, "half": 2.5, "size": "1.5g", "time": "30m", "part": "20%",
          "flag": "TRUE", "word": " Round-Robin", "comma": "1,000", "nan": "nan"})",
      "f");
  const auto at = [&](std::string_view key) { return *document.root().find(key); };
  CHECK(at("n").integer(0, 4'000'000'000) == 3'000'000'000);
  CHECK(at("size").bytes() == 1536_MiB);
  CHECK(decoded<double>(at("time"), kSeconds) == 1800);
  CHECK(at("part").fraction() == 0.2);
  CHECK(decoded<bool>(at("flag")));
  CHECK(at("word").choice(std::array<std::string_view, 2>{"hash", "round_robin"}) == 1);
  for (const char* key : {"big", "neg", "half", "comma", "nan"}) CHECK_THROWS_AS(at(key).integer(0, 100), InputError);
  for (const char* key : {"big", "neg", "comma", "nan"}) CHECK_THROWS_AS(at(key).bytes(), InputError);
}

TEST_CASE("a patch merges objects, changes elements by position, and replaces the rest", "[json]") {
  const auto base = JsonDocument::parse(R"({"keep": 1, "drop": 2, "list": [1, 2], "ops": [{"a": 1}, {"a": 2}]})", "f");
  const auto change = JsonDocument::parse(R"({"drop": null, "list": [9], "ops": {"1": {"b": 3}}, "more": 4})", "f");
  JsonDocument merged;
  const Json root = merged.merge(base.root(), change.root());
  CHECK(root.find("keep")->number() == 1);
  CHECK(!root.find("drop"));
  CHECK(root.find("list")->size() == 1);
  CHECK(root.find("more")->number() == 4);
  const Json second = root.find("ops")->elements()[1];
  CHECK(second.find("a")->number() == 2);
  CHECK(second.find("b")->number() == 3);
}

TEST_CASE("written JSON keeps short things on a line and wraps numbers", "[json]") {
  JsonValue numbers = JsonValue::array();
  for (int i = 0; i < 18; ++i) numbers.push(100'000);
  JsonValue small = JsonValue::object();
  small.set("rows", 3e10).set("size", "1536m").set("a\"", "\n");
  JsonValue root = JsonValue::object();
  root.set("small", small).set("list", numbers);
  CHECK(root.readable() == R"({
  "small": {"rows": 30e9, "size": "1536m", "a\"": "\n"},
  "list": [
    100000, 100000, 100000, 100000, 100000, 100000, 100000, 100000, 100000, 100000, 100000, 100000, 100000, 100000,
    100000, 100000, 100000, 100000
  ]
}
)");
}

}  // namespace
}  // namespace spillway::scenario
