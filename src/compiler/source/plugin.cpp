/* The source plugin: sees each declaration just before clang makes IR of it. */
#include "compiler/source/empties.h"
#include "compiler/source/lines.h"

#include <clang/AST/ASTConsumer.h>
#include <clang/Frontend/FrontendPluginRegistry.h>

#include <optional>

using namespace clang;

namespace
{

class Reader : public ASTConsumer
{
    CompilerInstance &compiler;
    std::unique_ptr<interest, decltype(&interest_close)> rules{interest_open(), interest_close};
    std::optional<ASTNameGenerator> names;
    std::optional<LineSaver> lines;
    std::optional<EmptyFinder> empties;

    void visit(Decl *declaration)
    {
        if (compiler.getDiagnostics().hasErrorOccurred())
            return;
        if (lines)
            lines->visit(declaration);
        if (empties)
            empties->visit(declaration);
    }

  public:
    explicit Reader(CompilerInstance &compiler) : compiler(compiler)
    {
    }

    void Initialize(ASTContext &context) override
    {
        if (!rules || names)
            return;
        names.emplace(context);
        if (LineSaver::suits(compiler, *rules))
            lines.emplace(compiler, *rules, *names);
        if (interest_in_arguments(rules.get()))
            empties.emplace(context, *names);
        /* It has turned tracking on. Now it would only make each pass prepare remarks. */
        auto &remarks = compiler.getCodeGenOpts().OptimizationRemark;
        if (is_tracking_pattern(remarks.Pattern.c_str()))
            remarks = {};
    }

    bool HandleTopLevelDecl(DeclGroupRef group) override
    {
        for (Decl *declaration : group)
            visit(declaration);
        return true;
    }

    void HandleInlineFunctionDefinition(FunctionDecl *function) override
    {
        visit(function);
    }

    void HandleCXXStaticMemberVarInstantiation(VarDecl *variable) override
    {
        visit(variable);
    }

    void HandleTranslationUnit(ASTContext & /*context*/) override
    {
        if (empties && !compiler.getDiagnostics().hasErrorOccurred())
            interest_report_empties(empties->notes().c_str());
    }
};

class Action : public PluginASTAction
{
    std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &compiler, StringRef /*file*/) override
    {
        return std::make_unique<Reader>(compiler);
    }

    bool ParseArgs(const CompilerInstance & /*compiler*/, const std::vector<std::string> & /*words*/) override
    {
        return true;
    }

    ActionType getActionType() override
    {
        return AddBeforeMainAction;
    }
};

FrontendPluginRegistry::Add<Action> registered("grapnel", "tells grapnel's pass what only the source shows");

} // namespace
