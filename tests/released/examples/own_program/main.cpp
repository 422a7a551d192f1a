// The `cep` program with one more type of stage and one more function:
//
//     own_program run round_amounts.toml
#include <cep/cep.hpp>
#include <cep/program.hpp>

namespace {

/// Passes the rows whose value in one column is a multiple of a number.
class multiples final : public cep::stage {
 public:
  multiples(std::size_t column, std::int64_t factor) : column_(column), factor_(factor) {}

  void on_batch(std::size_t /*input*/, const cep::batch& rows, cep::emitter& out) override {
    const cep::column& values = rows.column_at(column_);
    cep::buffer<cep::row_index> kept;
    for (const cep::row_index row : rows.rows()) {
      if (!values.is_null(row) && values.integers()[row] % factor_ == 0) kept.push_back(row);
    }
    out.emit(0, rows.select(kept.share()));
  }

 private:
  std::size_t column_;
  std::int64_t factor_;
};

cep::stage_plan plan_multiples(const cep::stage_setup& setup) {
  if (setup.inputs.size() != 1) throw cep::user_error("'multiples' takes one input");
  const cep::stage_input& input = setup.inputs.front();
  const auto column =
      input.require(setup.values.get<std::string>("column"), cep::data_type::bigint);
  const auto factor = setup.values.get<std::int64_t>("of");
  if (factor < 1) throw cep::user_error("'of' has to be above 0", setup.values.where("of"));
  return {.outputs = {{"rows", input.columns, cep::tie_source::inherited}},
          .make = [=](const cep::stage_context&) {
            return std::make_unique<multiples>(column, factor);
          }};
}

void extend(cep::extensions& more) {
  more.add_function("euros", cep::make_function([](double cents) { return cents / 100; }));
  more.types().add_stage(
      {.name = "multiples",
       .description = "Passes the rows whose value is a multiple of a number.",
       .accepts = {{.name = "column", .description = "A BIGINT column.", .required = true},
                   {.name = "of",
                    .type = cep::setting_type::integer,
                    .description = "The number.",
                    .required = true}},
       .plan = plan_multiples});
}

}  // namespace

int main(int argc, char** argv) { return cep::run_program(argc, argv, extend); }
