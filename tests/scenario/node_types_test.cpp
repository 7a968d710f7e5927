#include "tools/scenario/nodes/node_types.h"

#include <algorithm>

#include "tests/scenario/refusal.h"

namespace spillway::scenario {

TEST_CASE("a price list reads the same however it is saved", "[node-types]") {
  const std::vector<NodeType> expected{{"small, old", {26_GiB, 7, std::nullopt, 0.39}, std::nullopt},
                                       {"large", {112_GiB, 15.5, std::nullopt, 1.02}, 40}};
  const std::string text = GENERATE(
      "name,memory,cores,price_per_hour,nodes\n\"small, old\",26g,7,0.39,\nlarge,112g,15.5,1.02,40",
      "\xEF\xBB\xBFName;Memory;Cores;Price per hour;Nodes\r\nsmall, old;26 GB;7;0,39;\r\nlarge;112 "
      "GiB;15,5;1,02;40,0\r\n",
      "Prices in May\n\nInstance type\tvCPUs\tRegion\tMemory (GiB)\tPrice (USD)\tnodes\n"
      "small, old\t7\teu\t26\t$0.39\n\t\t\n large \t15.5\teu\t112\t$1.02\t40\n",
      R"({"spillway": 1, "node_types": [{"name": "small, old", "memory": "26g", "cores": 7, "price_per_hour": 0.39},
          {"name": "large", "memory": "112g", "cores": "15.5", "price_per_hour": 1.02, "nodes": 40}]})",
      R"([{"name": "small, old", "memory": 27917287424, "cores": 7, "price_per_hour": 0.39},
          {"name": "large", "memory": "112Gi", "cores": 15.5, "price_per_hour": 1.02, "nodes": 40}])");
  CAPTURE(text);
  CHECK(std::ranges::equal(parse_node_types(text, "nodes"), expected, [](const NodeType& a, const NodeType& b) {
    return a.name == b.name && a.node == b.node && a.nodes == b.nodes;
  }));
}

TEST_CASE("a price includes its fees and has a currency, and a column that is not read is named", "[node-types]") {
  const NodeType type =
      parse_node_types(
          "name,RAM,vCPU,Price (EUR),Fee per hour,fee_per_core_hour,CPU speed,GPUs\na,8g,4,1,0.25,0.01,1.2,2", "")
          .at(0);
  CHECK(type.node.price_per_hour.value() == Approx(1 + 0.25 + (4 * 0.01)));
  CHECK(type.currency == "EUR");
  CHECK(type.node.cpu_speed == 1.2);
  CHECK(type.unread_columns == std::vector<std::string>{"GPUs"});
}

TEST_CASE("a node's speeds may be in bytes or in bits", "[node-types]") {
  const std::string text = GENERATE(
      "name,memory,cores,price,disk_speed,network_speed\na,8g,2,1,500m,10Gbps",
      "name,memory,cores,price,Disk speed (MB/s),Network speed (Gbps)\na,8g,2,1,500,10",
      "name,memory,cores,price,disk speed,network speed\na,8g,2,1,500 MBps,10000 Mbit/s",
      R"([{"name": "a", "memory": "8g", "cores": 2, "price_per_hour": 1, "disk_speed": "500mb/s", "network_speed": "10 Gb/s"}])");
  CAPTURE(text);
  const Node node = parse_node_types(text, "nodes").at(0).node;
  CHECK(node.disk_speed == 500_MiB);
  CHECK(node.network_speed == Bytes{1'250'000'000});
}

TEST_CASE("a price list that cannot be trusted is refused with its place", "[node-types]") {
  const std::string header = "name,memory,cores,price_per_hour\r\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "the file is empty"},
      {header, "the list is empty"},
      {"a,b\n1,2\n", "no row has the titles"},
      {"name,memory,cores\na,8g,2\n", "nodes:1: price_per_hour: no column"},
      {"name,memory,ram,cores,price\na,8g,8g,2,1\n", "memory: several columns"},
      {header + "\r\na,64,2,1\r\n", "nodes:3: memory: \"64\" is only 64 B"},
      {header + "a,8g,2,\n", "nodes:2: price_per_hour: is empty"},
      {header + "a,8g,0,1\n", "cores: \"0\" is not above 0"},
      {header + "a,8g,2,1,02\n", "more fields than there are titles"},
      {header + "a,8g,2,\"1,020\"\n", "decimals or thousands"},
      {header + "\"a,8g,2,1\nb,8g,2,1\n", "never closed"},
      {header + "a,8g,2,1\na,8g,2,2\n", "listed twice"},
      {header + "a,8g,2,$1\nb,8g,2,€1\n", "two currencies"},
      {"name,memory,cores,price,fee_per_hour\na,8g,2,$1,€1\n", "fee_per_hour: the prices are in two currencies"},
      {"name;memory;cores;price\na;8g;2;1.020\nb;8g;2;950,50\n",
       "nodes:2: price_per_hour: other rows have decimal commas"},
      {std::string{"n\0a\0", 4}, "UTF-16"},
      {R"([{"name": "a", "memory": "8g", "cores": 2}])", "price_per_hour"},
      {R"([{"name": "a", "memroy": "8g", "cores": 2, "price_per_hour": 1}])", "did you mean \"memory\""},
  };
  for (const auto& each : cases) {
    CHECK_THAT(refusal_of([&] { parse_node_types(each.first, "nodes"); }), containing(each.second));
  }
}

}  // namespace spillway::scenario
