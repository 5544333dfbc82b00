/* Notes where an empty struct is an argument: the ABI drops it, so the IR cannot tell. C++ only.
 *
 * After a first line end, each line is "CALLER\tCALLEE\tN" for an empty $argN. A direct call or a definition has only
 * the callee's symbol. An indirect call has only the caller's, and in C++ neither. */
#pragma once

#include <clang/AST/Expr.h>
#include <clang/AST/Mangle.h>
#include <llvm/ADT/DenseSet.h>

#include <set>

class EmptyFinder
{
  public:
    EmptyFinder(clang::ASTContext &context, clang::ASTNameGenerator &names) : context(context), names(names)
    {
    }

    /* And all that it holds. */
    void visit(const clang::Decl *declaration);
    std::string notes() const;

  private:
    void visit_function(const clang::FunctionDecl &function);
    void visit_code(const clang::Stmt *code, const clang::FunctionDecl *caller);
    void visit_call(const clang::CallExpr &call, const clang::FunctionDecl *caller);
    void visit_parameters(const clang::FunctionDecl &function);
    std::vector<std::string> symbols_of(const clang::FunctionDecl &function) const;
    bool is_dropped(clang::QualType type) const;

    clang::ASTContext &context;
    clang::ASTNameGenerator &names;
    std::vector<const clang::Decl *> left;
    llvm::DenseSet<const clang::FunctionDecl *> seen;
    std::set<std::string> indirect;
    std::set<std::pair<const clang::FunctionDecl *, unsigned>> direct;
};
