# A script that runs after `program` is linked. It writes to `output` the installed files that are
# made and not copied: the man page and the shells' completion.
cmake_minimum_required(VERSION 3.25)

file(REMOVE_RECURSE "${output}")

function(save_output file)
  execute_process(COMMAND "${program}" ${ARGN} OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
  file(WRITE "${output}/${file}" "${text}")
endfunction()

save_output(cep.1 manual)
save_output(cep completion bash)
save_output(_cep completion zsh)
