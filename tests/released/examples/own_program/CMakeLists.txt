# A project of its own, built against an installed cep.
cmake_minimum_required(VERSION 3.25)
project(own_program LANGUAGES CXX)

find_package(cep 0.1 REQUIRED)

add_executable(own_program main.cpp)
target_link_libraries(own_program PRIVATE cep::program)
